import gzip

import numpy as np
import pytest

from napari_trusseg.exporting.packing import write_gzip


@pytest.mark.parametrize("size", [0, 5, 2**21, 2**21 + 1])
def test_parts_make_one_stream_with_the_whole_content(tmp_path, size):
    content = np.random.default_rng(0).integers(4, size=size, dtype=np.uint8).tobytes()
    write_gzip(tmp_path / "a.gz", content)
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == content
