import numpy as np

from napari_trusseg.io.table import table_bytes, write_numbers


def test_blocks_of_numbers_are_written_as_their_rows_would_be(tmp_path):
    numbers = np.array([[1.0, -0.123456789], [1e-7, 1234567.8]])
    blocks = [({"name": name}, numbers) for name in ('=5%s, "wide",', "Blåse")]
    write_numbers(tmp_path / "a.csv", ["x", "y"], blocks)
    rows = [{**cells, "x": x, "y": y} for cells, _ in blocks for x, y in numbers.tolist()]
    assert (tmp_path / "a.csv").read_bytes() == table_bytes(rows)
