"""Lets ``python -m napari_trusseg`` stand for ``trusseg``."""

from napari_trusseg.cli import main

main()
