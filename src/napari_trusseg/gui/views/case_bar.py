"""The bar over the views: the open cases, the pages, and the offer of earlier work."""

from collections.abc import Callable
from functools import partial

from napari.layers import Image
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QMenu,
    QPushButton,
    QSizePolicy,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from napari_trusseg.data.geometry import Kind
from napari_trusseg.gui.controls.icons import icon
from napari_trusseg.gui.controls.labels import MAIN_BUTTON, plain_label
from napari_trusseg.gui.session.desk import Page
from napari_trusseg.gui.session.result_layers import Extra
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.views.cases import open_files, when

KEYS = {"Previous case": "PgUp", "Next case": "PgDown"}

_PAGES = list(Page)


class CaseBar(QWidget):
    """Each of the `cases` is a scan's layer."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.cases = QComboBox(toolTip="The open scans.", placeholderText="No scan is open")
        self.cases.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.cases.setMinimumWidth(120)
        self.cases.activated.connect(self._go_to)
        self.previous = self._button("Previous case", partial(self._step, -1))
        self.next = self._button("Next case", partial(self._step, 1))
        self.open = self._button("Open scans", partial(open_files, self, session))
        self.close_case = self._button("Close this case", lambda: session.close(session.board()))
        self.pages = QTabBar(drawBase=False, toolTip="Layers is napari's own canvas.")
        self.pages.setUsesScrollButtons(False)
        for page in _PAGES:
            self.pages.addTab(page)
        self.pages.currentChanged.connect(lambda number: session.desk.show(_PAGES[number]))
        self._more = self._extras_button()

        self.offer = plain_label()
        self.resume = QPushButton("Resume", toolTip="Go on with that work.", styleSheet=MAIN_BUTTON)
        self.resume.clicked.connect(lambda: session.attempt(self._resume))
        afresh = QPushButton("Start afresh", toolTip="That work stays among the recent cases.")
        afresh.clicked.connect(self._turn_down)
        self._banner = QWidget()
        banner = QHBoxLayout(self._banner)
        banner.setContentsMargins(4, 0, 0, 0)
        for widget in (self.offer, self.resume, afresh):
            banner.addWidget(widget, stretch=int(widget is self.offer))

        row = QHBoxLayout()
        row.setSpacing(3)
        case_widgets = self.open, self.previous, self.cases, self.next, self.close_case
        for widget in (*case_widgets, self.pages, self._more):
            row.addWidget(widget, stretch=int(widget is self.cases))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(row)
        layout.addWidget(self._banner)
        for signal in (session.changed, session.corrected, session.desk.changed, session.touched):
            signal.connect(self._refresh)
        self._refresh()

    def _button(self, name: str, action: Callable[[], object]) -> QPushButton:
        button = QPushButton(icon(name), "", toolTip=f"{name}.", accessibleName=name)
        if key := KEYS.get(name):
            button.setShortcut(key)
            button.setToolTip(f"{name}. Key: {key}")
        button.clicked.connect(lambda: self._session.attempt(action))
        return button

    def _extras_button(self) -> QPushButton:
        button = QPushButton("More", toolTip="Show more of the result as layers.")
        menu = QMenu(button)
        for extra in Extra:
            action = menu.addAction(extra)
            action.setCheckable(True)
            action.toggled.connect(partial(self._session.use_extra, extra))
        button.setMenu(menu)
        return button

    def _refresh(self) -> None:
        session, desk = self._session, self._session.desk
        scans = session.scans
        place = scans.index(session.image) if session.image in scans else -1
        titles = [self._title(number, len(scans), image) for number, image in enumerate(scans, 1)]
        if titles != [self.cases.itemText(number) for number in range(self.cases.count())]:
            self.cases.clear()
            self.cases.addItems(titles)
        self.cases.setCurrentIndex(place)
        self.previous.setEnabled(place > 0)
        self.next.setEnabled(0 <= place < len(scans) - 1)
        self.close_case.setEnabled(place >= 0)

        with QSignalBlocker(self.pages):
            self.pages.setTabEnabled(_PAGES.index(Page.GALLERY), session.kind is not Kind.FRAME)
            self.pages.setTabVisible(_PAGES.index(Page.TWO_VIEWS), desk.pair is not None)
            is_live = desk.live is not None or desk.page is Page.LIVE
            self.pages.setTabVisible(_PAGES.index(Page.LIVE), is_live)
            self.pages.setCurrentIndex(_PAGES.index(desk.page))
        self.pages.setMinimumWidth(self.pages.sizeHint().width())  # Qt overlooks a tab that shows
        self._more.setVisible(desk.page is Page.LAYERS)

        offer = session.work and session.work.offer
        self._banner.setVisible(bool(offer))
        if offer:
            self.offer.setText(f"You worked on this scan on {when(offer)}: {offer.summary}.")

    def _title(self, number: int, count: int, image: Image) -> str:
        work = self._session.work_on(image)
        result = work and work.scene.result
        summary = f":  {result.status}, {result.measures}".rstrip(", ") if result else ""
        return f"{number}/{count}  {image.name}{summary}"

    def _go_to(self, place: int) -> None:
        self._session.select(self._session.board(self._session.scans[place]))
        if self._session.desk.page is not Page.LAYERS:
            self._session.desk.show_scan()

    def _step(self, way: int) -> None:
        self._go_to(self.cases.currentIndex() + way)

    def _resume(self) -> None:
        work = self._session.corrections()
        assert work.offer
        self._session.resume(work, work.offer)

    def _turn_down(self) -> None:
        self._session.corrections().offer = None
        self._refresh()
