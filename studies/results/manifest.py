"""A study's stored description. With the records, it is all that analysis, export and publishing need."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

from ...platform.arena import Arena
from ...platform.errors import EvosteerError, InputError, unknown_name
from ...platform.knobs import Knob
from ...platform.problems.base import SuiteFacts
from ...platform.roles import Role, Trait
from ...platform.scores import BBOB_FLOOR, floor_of
from ...platform.versions import computing_versions
from ...tracking.files import write_atomically
from ...tracking.store import Store
from ..design.analysis_spec import AnalysisSpec
from ..tuning.summary import Tuned
from .json_files import required

Kind = Role | Literal["imported"]
_PACKAGES = ("scipy", "optuna", "mlflow")


class Entry(BaseModel):
    """One contestant. Imported ones ran elsewhere, so their runs are not paired with the others'."""

    label: str
    type: str
    kind: Kind
    traits: tuple[Trait, ...] = ()
    reads_budget: bool = False
    """Whether a run may differ from the beginning of a longer one."""
    family: str
    factors: dict[str, Any] = {}
    parameters: dict[int, dict[str, Any]] = {}
    """For each dimension, the resolved parameters."""
    keys: dict[int, str] = {}
    """For each dimension, the key of its records. Empty while the contestant awaits tuning."""
    tuned: Tuned | None = None
    details: dict[str, Any] = {}
    """What else the controller wants remembered, such as a prompt's template."""
    versions: dict[str, str] = {}
    """Those that made its runs."""

    @model_validator(mode="before")
    @classmethod
    def _with_traits(cls, stored: Any) -> Any:
        """One that was stored without them has those of its type."""
        if not isinstance(stored, dict) or "traits" in stored or stored.get("kind") == "imported":
            return stored
        from ...controllers.catalogue import CONTROLLERS  # it is slow to load

        built_in = CONTROLLERS.get(str(stored.get("type")))
        return stored | {"traits": built_in.traits if built_in else ()}

    def flat_parameters(self) -> dict[str, Any]:
        """One value for each parameter, or where dimensions differ, a table of values such as {"2-D": …}."""
        flat = {}
        for name in dict.fromkeys(name for table in self.parameters.values() for name in table):
            values = {f"{dimension}-D": table.get(name) for dimension, table in self.parameters.items()}
            first = next(iter(values.values()))
            flat[name] = first if all(value == first for value in values.values()) else values
        return flat


def record_keys(entries: Iterable[Entry]) -> set[str]:
    return {key for entry in entries for key in entry.keys.values()}


class Manifest(BaseModel):
    name: str
    seed: int
    budgets: dict[int, int]
    """For each dimension, the evaluations of a run."""
    target: float | None
    repetitions: int
    algorithm: dict[str, Any]
    """Its `type` and parameters."""
    arenas: dict[int, Arena]
    """For each dimension, the algorithm's facts."""
    suite: str
    problems: SuiteFacts
    suite_key: str = ""
    """Tells one objective of the user's own from another."""
    objective_values: dict[str, str] = {}
    """What it gave at fixed points, which tells whether its data has changed."""
    maximise: bool
    functions: list[int]
    instances: list[int]
    entries: list[Entry]
    analysis: AnalysisSpec
    best_classical: str | None
    selection_race: str | None = None
    """The key of the race that chose it."""
    versions: dict[str, str]
    """Those that made its runs, with "and" between several."""
    format_1_versions: dict[str, str] = {}
    """Those of its runs in that format, whose files have none."""
    error_range: tuple[float, float] = Field(default=(BBOB_FLOOR, 100.0), exclude=True)
    """The errors that figures span. On a user's objective, `Results` takes them from the runs."""
    runs_outside_view: int = Field(default=0, exclude=True)
    """Those of each controller that are on problems which `Results.on` has left out."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or "operators" not in stored:
            return stored
        from .format_1 import with_facts  # it loads the algorithms and ioh

        return with_facts(stored)

    @property
    def arena(self) -> Arena:
        """That of the first dimension. Only sizes and the knobs' ranges may differ in the others."""
        return self.arenas[self.dimensions[0]]

    @property
    def knobs(self) -> tuple[Knob, ...]:
        return self.arena.knobs

    @property
    def dimensions(self) -> list[int]:
        return list(self.budgets)

    @property
    def solved_within(self) -> float:
        """The error at which a run counts as solved. On a user's objective it may be 0."""
        return floor_of(self.target, self.problems.floor)

    @property
    def floor(self) -> float:
        """The least error on a logarithmic scale, which the solved runs are given."""
        return self.solved_within or self.error_range[0]

    @property
    def runs_per_entry(self) -> int:
        return len(self.functions) * len(self.budgets) * len(self.instances) * self.repetitions

    @property
    def race_keys(self) -> list[str]:
        """Of all the study's races and searches for rules, the race for best-classical included."""
        keys = [key for entry in self.entries if entry.tuned for key in entry.tuned.store_keys]
        return [*keys, self.selection_race] if self.selection_race else keys

    def entry(self, label: str) -> Entry:
        return next(entry for entry in self.entries if entry.label == label)

    def save(self, store: Store) -> None:
        write_atomically(store.study_folder(self.name) / "study.json", self.model_dump_json(indent=1))

    @classmethod
    def load(cls, store: Store, name: str) -> "Manifest":
        if name not in store.study_names():
            raise InputError(f"in {store.root}: {unknown_name('study', name, store.study_names())}")
        path = store.study_folder(name) / "study.json"
        return required(path, cls, "`study run` writes it again from the study file")


def stored_manifest(store: Store, name: str) -> Manifest | None:
    """None if there is none, or if it is damaged."""
    try:
        return Manifest.load(store, name)
    except EvosteerError:
        return None


@cache
def installed_versions() -> dict[str, str]:
    return computing_versions() | {package: version(package) for package in _PACKAGES}
