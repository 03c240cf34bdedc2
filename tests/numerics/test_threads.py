import time

import pytest

from napari_trusseg.numerics.threads import in_parallel


def test_an_error_stops_the_other_parts_and_none_runs_on_after_it():
    begun, ended = [], []

    def work(part):
        begun.append(part)
        if part == 1:
            raise ValueError(part)
        time.sleep(0.01)
        ended.append(part)

    with pytest.raises(ValueError, match="1"):
        in_parallel(work, range(100))
    assert len(ended) == len(begun) - 1 < 50
