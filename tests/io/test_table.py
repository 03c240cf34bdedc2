import openpyxl
import pytest

import napari_trusseg as ts
from napari_trusseg.io.table import read_table

ROWS = [{"scan": "Zoë_1", "psa": "6.5"}, {"scan": "1001", "psa": "<0.1"}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(("delimiter", "end"), [(",", "\n"), ("\t", "\r\n"), (";", "\r")])
def test_text_reads_alike_in_every_encoding(tmp_path, encoding, delimiter, end):
    lines = [["Scan", "PSA"], *(row.values() for row in ROWS)]
    (tmp_path / "a.csv").write_bytes(end.join(map(delimiter.join, lines)).encode(encoding))
    assert read_table(tmp_path / "a.csv", ("scan", "psa")) == ROWS


def test_a_workbook_is_searched_for_the_sheet_with_the_columns(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    for line in ["A title"], ["Scan", "PSA"], ["Zoë_1", 6.5], [], [1001, "<0.1"]:
        sheet.append(line)
    workbook.save(path := tmp_path / "a.XLSX")
    assert read_table(path, ("scan", "psa")) == ROWS
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(ts.TrussegError, match="damaged"):
        read_table(path, ("scan", "psa"))


def test_valid_utf_8_is_never_taken_for_another_encoding(tmp_path):
    text = "scan;psa;note\r\nÅke_00;12;5\N{GREEK SMALL LETTER ALPHA}\r\nJosé_01;12;µ\r\n"
    (tmp_path / "a.csv").write_bytes(text.encode())
    rows = read_table(tmp_path / "a.csv", ("scan", "psa"))
    assert [row["scan"] for row in rows] == ["Åke_00", "José_01"]
