"""The Python API: define or load a study, run it, and get data frames, the verdict and figures."""

from ...platform.errors import CapReachedError, EvosteerError, InputError
from ..exchange.verifying import verify_bundle
from .result import Result
from .study import Study

__all__ = ["CapReachedError", "EvosteerError", "InputError", "Result", "Study", "verify_bundle"]
