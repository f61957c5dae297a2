"""The ridge regression loss, its gradient and its minimiser, computed in one pass over the data."""

from ridgeloss import _core
from ridgeloss._config import get_num_threads, set_num_threads, show_config
from ridgeloss._loss import ridge_loss
from ridgeloss._objective import RidgeObjective
from ridgeloss._variances import column_variances

__version__: str = _core.version
__all__ = [
    "RidgeObjective",
    "__version__",
    "column_variances",
    "get_num_threads",
    "ridge_loss",
    "set_num_threads",
    "show_config",
]
