"""Arguments that `Study` and `Result` both take."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Patterns = str | Sequence[str]
STORE = Path("mlruns")


def uri_or_default(given: str | None) -> str | None:
    return given or os.environ.get("MLFLOW_TRACKING_URI")


def plain(value: Any) -> Any:
    """NumPy's arrays and numbers, ranges and paths, as a study file would give them."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, Path) else value
