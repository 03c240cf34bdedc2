from .cases import Case as Case
from .edits import Edits as Edits
from .edits import FixedSlice as FixedSlice
from .errors import TrussegError as TrussegError
from .io.dataset import read_cases as read_cases
from .io.dataset import write_cases as write_cases
from .io.scans import read_mask as read_mask
from .io.scans import read_scan as read_scan
from .io.scans import write_mask as write_mask
from .measure.agreement import compare as compare
from .measure.agreement import compare_thirds as compare_thirds
from .measure.cross_validation import cross_validate as cross_validate
from .model import Model as Model
from .model import built_in_model as built_in_model
from .phantom.scans import simulate as simulate
from .pipeline import segment as segment
from .pipeline import steps as steps
from .probe.geometry import Probe as Probe
from .result import Result as Result
from .scan import Scan as Scan
from .settings import PUBLISHED as PUBLISHED
from .settings import Settings as Settings
from .shapes.contour import Contour as Contour
from .shapes.surface import Surface as Surface
from .training import train as train

__version__: str
