import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "study.md"


def test_the_how_to_page_goes_from_a_simulated_cohort_to_the_report(trusseg):
    text = PAGE.read_text("utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", text, re.S)[1], names)
    assert 0.85 < names["dice"]["mean_low"] < names["dice"]["mean"] < names["dice"]["mean_high"]
    page = names["page"].read_text("utf-8")
    assert (page.count("image/svg+xml"), page.count("image/png")) == (4, 6)
    for pattern in re.findall(r"^\| `(report.*?)`", text, re.M):
        assert list(Path("paper").glob(pattern)), pattern

    trusseg(re.search(r"^trusseg (.*)", text, re.M)[1])
    by_python, by_command = (Path(out, "report_differences.csv") for out in ("paper", "paper2"))
    assert by_command.read_bytes() == by_python.read_bytes()
