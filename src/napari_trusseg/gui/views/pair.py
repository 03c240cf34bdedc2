"""A transverse and a sagittal frame side by side, with the three calipers of their volume."""

import numpy as np
from qtpy.QtWidgets import QHBoxLayout, QWidget

from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.views.planes import Pane
from napari_trusseg.gui.views.viewport import Viewport
from napari_trusseg.numerics.arrays import IndexPoints

_ROOM = 0.06  # share of that view on each side, so that a caliper at its edge can be gripped


class _CaliperPane(Pane):
    """Always shows the calipers that have these `names`, and only the field of view."""

    def __init__(self, session: Session, names: tuple[str, ...]) -> None:
        super().__init__(session)
        self._names = names

    def calipers_on(self, viewport: Viewport) -> dict[str, IndexPoints]:
        assert self.work
        result = self.work.scene.result
        calipers = result.calipers if result else {}
        return {name: calipers[name] for name in self._names if name in calipers}

    def fitted(self) -> IndexPoints:
        assert self.work
        result = self.work.scene.result
        if not (result and result.view):
            return super().fitted()
        corners = np.array([result.view.fan.min(axis=0), result.view.fan.max(axis=0)])
        return corners + _ROOM * (corners - corners[::-1])

    def title(self) -> str:
        assert self.work
        return f"{super().title()}: {self.work.scene.scan.name}"


class Pair(QWidget):
    """Its `panes` are the transverse and the sagittal one."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.panes = _CaliperPane(session, ("width", "height")), _CaliperPane(session, ("length",))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for pane in self.panes:
            layout.addWidget(pane)

    def show_pair(self, pair: tuple[Corrections, Corrections] | None) -> None:
        """Show two frames."""
        for pane, work in zip(self.panes, pair or (None, None), strict=True):
            pane.show_work(work)
