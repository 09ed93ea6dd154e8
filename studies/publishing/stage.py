"""Publishing a study to MLflow."""

from ...tracking.store import Store
from ..progress import Progress
from ..results import Results


class Publisher:
    """Used while the store is locked. It imports MLflow only if there is something new."""

    def __init__(self, store: Store, study: str, tracking_uri: str | None, progress: Progress) -> None:
        pass

    def prepare(self) -> None:
        """Runs are about to be computed: get ready meanwhile. May be called more than once."""

    def publish(self, results: Results) -> None:
        """Bring MLflow up to date, the study's `report.html` included if it is current, and say where it is."""
