import os
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_trusseg.numerics.threads import equal_parts, in_parallel


@given(st.integers(1, 200), st.integers(1, 9))
def test_equal_parts_hold_each_item_once(count, most):
    parts = [range(count)[part] for part in equal_parts(count, most)]
    assert [item for part in parts for item in part] == list(range(count))
    sizes = [len(part) for part in parts]
    assert max(max(sizes) - 1, 1) <= min(sizes) <= max(sizes) <= most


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


def test_blas_is_limited_and_freed_by_whichever_threads_come_first_and_last():
    code = """
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from napari_trusseg.numerics.threads import one_blas_thread

usual = threadpool_info()
with ThreadPoolExecutor(1) as other:
    other.submit(one_blas_thread.__enter__).result()
    one_blas_thread.__exit__()
    assert threadpool_info() == usual
    other.submit(one_blas_thread.__enter__).result()
    assert all(library["num_threads"] == 1 for library in threadpool_info())
"""
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"OMP_NUM_THREADS": "2"}, check=True
    )
