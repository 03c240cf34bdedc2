import pytest
from PIL import Image

from napari_trusseg.cli import main


@pytest.fixture
def trusseg(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as exited:
            main(line.split())
        printed = "".join(capsys.readouterr())
        assert exited.value.code == status, printed
        return printed

    return run


@pytest.fixture
def png(tmp_path, phantom):
    Image.fromarray(phantom.scan.pixels).save(tmp_path / "frame.png")
