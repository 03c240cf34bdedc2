"""How a result was made."""

from dataclasses import dataclass

from napari_trusseg import __version__

NOTICE = "Research tool, not a medical device"
GIVEN = "given"
"""The method of an outline that the user drew or brought in."""

OUT_OF_DATE = "The outline was corrected after this row and its files were written."


@dataclass(frozen=True)
class Provenance:
    """What made a result. Tables, reports and DICOM exports all state it.

    Attributes
    ----------
    method : str
        The name of the method.
    model : str
        The fingerprint of the model.
    spacing_source : str
        Where the scan's spacing came from.
    judge_model : str
        The fingerprint of another model, if its network gave the uncertainty and the verdict.
    in_place_of : str
        That of the model that was asked for, if the built-in one had to stand in for it.
    has_given_probe, has_given_start, has_given_plane : bool
        Whether the user gave the probe, the initial outline, and the plane.
    box : tuple or None
        The corners of the box that they drew round the gland.
    version : str
        That of napari-trusseg.
    """

    method: str
    model: str
    spacing_source: str
    judge_model: str = ""
    in_place_of: str = ""
    has_given_probe: bool = False
    has_given_start: bool = False
    has_given_plane: bool = False
    box: tuple[tuple[float, ...], ...] | None = None
    version: str = __version__

    @property
    def is_guided(self) -> bool:
        """Whether the user said where the probe or the gland is."""
        return self.has_given_probe or self.has_given_start or self.box is not None

    def __str__(self) -> str:
        if self.method == GIVEN:
            return (
                f"Drawn or brought in by the user, judged by napari-trusseg {self.version} with "
                f"model {self.model}"
            )
        made = (
            f"Made by napari-trusseg {self.version} with method {self.method} and model "
            f"{self.model}"
        )
        if self.judge_model:
            made += f", judged by model {self.judge_model}"
        if self.is_guided:
            made += ", from the user's probe, box or start"
        return made
