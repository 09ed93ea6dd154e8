"""A race as a preparation. Optuna is imported only when one is left to run."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Self

from ....platform.journal import Reply
from ....platform.runs import Run, Setting
from ....tracking.journal import read_replies
from ....tracking.race_files import read_scores, write_journal
from ....tracking.store import Store
from ...design.contestants import Contestant
from ...design.plan import Plan
from ...design.race_plan import RacePlan, plan_races
from ...results.races import load_race, save_race
from ...tuning.space import Values
from ...tuning.summary import Bill, Race, Tuned
from ..models.lookup import calls_in_run
from ..resources import Resources
from .base import Preparation, Score
from .kept_scores import KeptScores


class RacePreparation(Preparation):
    def __init__(self, race: RacePlan) -> None:
        self._race = race
        self.doing, self.most_runs = f"racing for {race.label}", race.rules.max_runs
        self.key = race.key

    @classmethod
    def of(cls, plan: Plan, contestant: Contestant) -> Sequence[Self]:
        return [cls(race) for race in plan_races(plan, contestant)]

    @property
    def settings(self) -> list[Setting]:
        """In every dimension, each candidate of a grid, or with ranges the extremes of the space."""
        race = self._race
        return [race.setting(values, d) for values in race.known.values() for d in race.training.dimensions]

    @property
    def sample(self) -> Setting:
        return self._race.sample

    def recall(self, store: Store) -> Tuned | None:
        outcome = load_race(store, self.key)
        if not outcome:
            return None
        settings = self._model_settings(outcome)
        if settings and not outcome.bill:  # it was stored without one, and the journal may be gone too
            bill = self._bill(settings, store)
            outcome.bill = bill if bill.calls else None
        return Tuned.of(outcome, [setting.journal_key for setting in settings])

    @classmethod
    @contextmanager
    def surroundings(cls) -> Iterator[None]:
        import optuna

        from ...tuning import racing  # noqa: F401  its BLAS must be loaded to be limited

        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            yield
        finally:
            optuna.logging.set_verbosity(verbosity)

    def run(self, score: Score, resources: Resources) -> Tuned:
        from ...tuning.racing import Racing

        race, store, rules, training = self._race, resources.store, self._race.rules, self._race.training
        # Model runs lose nothing by a kill, since their calls are journalled.
        kept = KeptScores(race.key, score, resources)
        blocks = training.blocks(rules.max_blocks)

        @cache
        def setting(values: str, dimension: int) -> Setting:
            return race.setting(json.loads(values), dimension)

        def run_of(values: Values, block: int) -> Run:
            return Run(setting(json.dumps(values), blocks[block].dimension), blocks[block].case)

        def scores_of(wanted: Sequence[tuple[Values, int]]) -> list[float]:
            last = wanted[-1][1]
            ahead = (run_of(v, later) for later in range(last + 1, len(blocks)) for v, k in wanted if k == last)
            task.update(note=f"evaluations, {racing.survivors} in the race")
            return kept.of([run_of(*each) for each in wanted], task, ahead)

        racing = Racing(f"race-{race.key}", race.space, rules, scores_of, int(race.key, 16))
        with resources.progress.task(f"Racing for {race.label}", self.most_evaluations) as task:
            grid = race.space.is_grid
            stopped = racing.race_grid(list(race.known.values())) if grid else racing.race_rounds(race.start)
        candidates, winner = racing.finish()
        write_journal(store, race.key, racing.study.study_name, racing.storage)
        outcome = Race(
            key=race.key,
            method="grid" if grid else "iterated",
            space=race.space.table(),
            dimensions=list(training.dimensions),
            functions=list(training.functions),
            instances=list(training.instances),
            first_test=rules.first_test,
            confidence=rules.confidence,
            candidates=candidates,
            winner=winner,
            round_starts=racing.round_starts,
            blocks=max(candidate.blocks for candidate in candidates),
            runs=kept.runs,
            stopped=stopped,
        )
        if settings := self._model_settings(outcome):
            outcome.bill = self._bill(settings, store)
        save_race(store, outcome)
        return Tuned.of(outcome, [setting.journal_key for setting in settings])

    def _model_settings(self, outcome: Race) -> list[Setting]:
        """Those of its candidates, if they call a model."""
        if not self.sample.controller.calls_model:
            return []
        return [self._race.setting(each.parameters, d) for each in outcome.candidates for d in outcome.dimensions]

    def _bill(self, settings: Sequence[Setting], store: Store) -> Bill:
        """From the journal, since a resumed race does not make its earlier runs again."""
        scored, replies = read_scores(store, self.key), dict[object, Reply]()
        for setting in settings:
            most = calls_in_run(setting)  # a longer budget may have left more
            for key, reply in read_replies(store, setting.journal_key).items():
                if Run(setting, key.case).id in scored and (most is None or key.number < most):
                    replies[key.setting, key.case, key.number] = reply
        return Bill.of(list(replies.values()))
