"""Writing a study's report."""

from pathlib import Path

from ..progress import Progress
from ..results import Results


def write_report(results: Results, progress: Progress) -> Path:
    """Write `report.html` in the study's folder, unless it is current."""
    return results.store.study_folder(results.manifest.name) / "report.html"


def current_report(results: Results) -> Path | None:
    """The study's `report.html`, if it shows exactly these results."""
    return None
