"""Set up and run the project from a clone, with nothing installed but Python.

Usage: python3 run.py demo | test [PYTEST ARGUMENTS] | lint | pictures
                      | trusseg ARGUMENTS | python ARGUMENTS
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

QT_PACKAGES = """
    fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libgl1-mesa-dri libglib2.0-0
    libglx-mesa0 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1
    libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xinerama0 libxcb-xkb1 libxkbcommon-x11-0
"""
LINTERS = (
    ("ruff", "check", "."),
    ("ruff", "format", "--check", "."),
    ("mypy",),
    ("lint-imports",),
    ("npe2", "validate", "src/napari_trusseg/napari.yaml", "--imports"),
    ("mkdocs", "build", "--strict"),
)


def call(*command: object, cwd: Path | None = None) -> None:
    """Run a command, and exit with its status if it fails."""
    if status := subprocess.call([str(part) for part in command], cwd=cwd):
        sys.exit(status)


def install_debian_packages(packages: list[str]) -> None:
    """Install those of `packages` that are missing, where there is apt."""
    if not shutil.which("apt-get"):
        return
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n"]
    lines = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    present = {
        line.split()[1].removesuffix("t64") for line in lines if line.startswith("installed")
    }
    if missing := [package for package in packages if package not in present]:
        print("Installing with apt-get:", *missing, flush=True)
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        apt = apt if os.geteuid() == 0 else ["sudo", *apt]
        call(*apt, "update")
        call(*apt, "install", "--yes", "--no-install-recommends", *missing)


def make_environment() -> None:
    """Make ``.venv``, and install into it again whenever ``pyproject.toml`` changes."""
    stamp = ENVIRONMENT / "installed-from"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if subprocess.run([sys.executable, "-c", "import ensurepip"], capture_output=True).returncode:
        install_debian_packages(["python3-venv"])
    print(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.", flush=True)
    call(sys.executable, "-m", "venv", ENVIRONMENT)
    call(PROGRAMS / "python", "-m", "pip", "install", "--quiet", "-e", ".[pyqt6,dev]", cwd=ROOT)
    stamp.write_text(wanted)


def with_display() -> list[str]:
    """Install what Qt needs on Linux, and return the prefix that gives a command a screen."""
    if sys.platform != "linux":
        return []
    headless = not has_display()
    install_debian_packages(QT_PACKAGES.split() + ["xvfb", "xauth"] * headless)
    if headless and not shutil.which("xvfb-run"):
        sys.exit("There is no display. Install Xvfb with your system's package manager.")
    return ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24"] if headless else []


def has_display() -> bool:
    """Tell whether Linux has a screen to open windows on."""
    return bool(os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))


def main(task: str = "", *arguments: str) -> None:
    """Do one task."""
    if task not in ("demo", "test", "lint", "pictures", "trusseg", "python"):
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("napari-trusseg needs Python 3.11 or later.")
    make_environment()
    if task == "test":
        if data := os.getenv("TRUSSEG_DATA"):
            os.environ["TRUSSEG_DATA"] = str(Path(data).resolve())
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # two test processes share the cores
        pytest = PROGRAMS / "python", "-m", "pytest", "-n", 2, "--dist", "worksteal"
        call(*with_display(), *pytest, *arguments, cwd=ROOT)
    elif task == "lint":
        screen = with_display()  # validating the manifest imports the docks
        for program, *options in LINTERS:
            call(*screen * (program == "npe2"), PROGRAMS / program, *options, cwd=ROOT)
    elif task == "pictures":
        for script in "make_pictures.py", "make_animation.py":
            call(*with_display(), PROGRAMS / "python", ROOT / "docs" / script)
    elif task == "demo":
        if has_display():
            with_display()
        call(PROGRAMS / "trusseg", "demo", *arguments)
    else:
        call(PROGRAMS / task, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
