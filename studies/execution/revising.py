"""Finding which stored runs of users' code still hold. Those that do not are left under their old keys."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from ...controllers.aos.arms import Uniform
from ...controllers.formula.controller import FoundByPreparation
from ...controllers.own import UsersOwn
from ...platform.algorithms.own import OwnAlgorithm
from ...platform.digests import digest, spelled_alike
from ...platform.errors import EvosteerError, InputError
from ...platform.problems.own import OwnSuite
from ...platform.runs import Revision, Setting
from ...platform.user_code.data_files import checksum, inputs
from ...tracking.json_lines import append_line
from ...tracking.revisions import Evidence, RevisionFile, fresh_path, read_fresh, revisions_path
from ...tracking.store import Store
from ..design.contestants import Contestant
from ..design.labels import matching
from ..design.plan import Plan
from ..design.race_plan import plan_races
from .agreement import CheckedRevision
from .probes import ObjectiveTrial, Trial, TrialRun, observe
from .workers import Workers

Place = tuple[Contestant, int]
_MOST_CANDIDATES = 30


def fresh_labels(plan: Plan, patterns: Sequence[str], only: Sequence[str], offline: bool) -> list[str]:
    """Of the contestants that `--fresh` picks among those that are to run."""
    labels = matching(plan.families, patterns, "--fresh") if patterns else []
    chosen = [contestant for contestant in plan.select(only) if contestant.label in labels]
    if patterns and not chosen:
        raise InputError("--fresh matches none of the controllers that --only selects")
    if offline and any(contestant.method.role == "model" for contestant in chosen):
        raise InputError("--fresh asks a model for new replies, which --offline forbids")
    return [contestant.label for contestant in chosen]


def revised(plan: Plan, store: Store, workers: Workers, fresh: Sequence[str]) -> Plan:
    """The plan with each contestant's revision. Those with `fresh` labels always have one. Nothing is written."""
    marks = read_fresh(store, plan.name)
    every = marks or fresh or isinstance(plan.suite, OwnSuite) or isinstance(plan.algorithm, OwnAlgorithm)
    places = [(c, d) for c in plan.contestants if every or isinstance(c.method, UsersOwn) for d in plan.dimensions]
    if not places:
        return plan
    subjects = {place: _subject(plan, *place) for place in places}
    files = {place: RevisionFile(revisions_path(store, subjects[place]), plan.folder.path) for place in places}
    stored, began = {place: file.read() for place, file in files.items()}, time.time_ns()
    trials = {place: {trial.name: trial for trial in _trials(plan, *place)} for place in places}
    observed = _observed(plan, trials, workers)
    known = [*observed.values(), *(evidence for each in stored.values() for evidence in each.values())]
    outputs = {path for each in known for path, found in each.files.items() if found is None}

    def revision(place: Place) -> Revision:
        subject, (contestant, dimension) = subjects[place], place
        if not trials[place]:
            return Revision(subject, fresh=marks.get(subject, ""))
        now = Evidence(files=dict.fromkeys(outputs))
        for name in trials[place]:
            now.add(observed[name, dimension])
        tag, evidence = _recognised(now, stored[place])
        values = {f"{dimension}-D {name}": text for name, text in evidence.gave.items() if " at " in name}
        checks = {"label": contestant.label, "trials": trials[place], "file": files[place], "began": began}
        unseeded = (trial for name, trial in trials[place].items() if not observed[name, dimension].repeats)
        checks["unseeded"] = next(unseeded, None)
        return CheckedRevision(subject, tag, marks.get(subject, ""), values, evidence=evidence, **checks)

    return plan.updated(revisions={(c.label, dimension): revision((c, dimension)) for c, dimension in places})


def keep_revisions(plan: Plan, store: Store) -> None:
    """Under the store's lock, before anything is computed."""
    marks = {revision.subject: revision.fresh for revision in plan.revisions.values() if revision.fresh}
    if not marks.items() <= read_fresh(store, plan.name).items():
        append_line(fresh_path(store, plan.name), marks, durable=True)
    for revision in plan.revisions.values():
        if isinstance(revision, CheckedRevision) and revision.file.read().get(revision.tag) != revision.evidence:
            revision.file.note(revision.tag, revision.evidence.gave, revision.evidence.files)


def unseeded_notices(plan: Plan) -> set[str]:
    return {
        f"{trial.subject} gave two different runs from one seed, so its results cannot be reproduced or verified. "
        f"If it draws random numbers, {trial.remedy}."
        for revision in plan.revisions.values()
        if isinstance(revision, CheckedRevision) and (trial := revision.unseeded)
    }


def _subject(plan: Plan, contestant: Contestant, dimension: int) -> str:
    """Stands for the contestant as the study and its code are written."""
    setting = replace(plan.setting(contestant, dimension, {}), revision=Revision())
    method = contestant.method
    finding = method.recipe() if isinstance(method, FoundByPreparation) else contestant.tune
    return digest([setting.journal_key, spelled_alike(finding)])


def _recognised(now: Evidence, stored: dict[str, Evidence]) -> tuple[str, Evidence]:
    """The latest stored revision that holds, with all that is known of it; or else a new one."""
    contents = sorted((path.name, found) for path, found in inputs(now.files).items())

    def holds(path: Path, then: str) -> bool:
        return now.files.get(path, "") is None or (path.name, then) in contents or checksum(path) == then

    for tag, then in reversed(stored.items()):
        read = {path: found for path, found in then.files.items() if found is not None}
        if then.agrees_with(now) and all(map(holds, read, read.values())):
            there = {path: found for path, found in then.files.items() if found is None or checksum(path) == found}
            evidence = Evidence(dict(then.gave), there)
            evidence.add(now)
            return tag, evidence
    tag = digest([now.gave, contents])
    while tag in stored:  # it differs only in a file that the trials do not open
        tag = digest(tag)
    return tag, now


def _observed(
    plan: Plan, trials: Mapping[Place, Mapping[str, Trial]], workers: Workers
) -> dict[tuple[str, int], Evidence]:
    """Each trial once, by name and dimension. They are made where the runs are, since users' code may crash."""
    tasks: dict[tuple[str, int], tuple[str, Trial, Path]] = {}
    for (contestant, dimension), of_place in trials.items():
        for name, trial in of_place.items():
            tasks.setdefault((name, dimension), (contestant.label, trial, plan.folder.path))
    observed = {}
    with redirect_stdout(sys.stderr):
        for key, future in workers.each(observe, list(tasks), argument=tasks.__getitem__):
            if isinstance(error := future.exception(), EvosteerError) and not isinstance(error, InputError):
                observed[key] = Evidence({key[0]: "fails"})  # its real runs will tell why
            else:
                observed[key] = future.result()
    plan.folder.settle()
    return observed


def _trials(plan: Plan, contestant: Contestant, dimension: int) -> Iterator[Trial]:
    def run(setting: Setting, subject: str) -> TrialRun:
        problem = plan.suite.problem(plan.functions[0], plan.spec.problems.instances[0], dimension)
        return TrialRun(subject, replace(setting, revision=Revision()), problem.lower, problem.upper)

    setting = plan.setting(contestant, dimension, {})
    if isinstance(plan.suite, OwnSuite):
        yield from (ObjectiveTrial(plan.suite, function, dimension) for function in plan.suite.functions())
    if isinstance(plan.algorithm, OwnAlgorithm):
        turning = Uniform.for_trials(setting.arena.knobs).resolve(setting.arena)
        yield run(replace(setting, controller=turning), plan.algorithm.code.name)
    if isinstance(setting.controller, UsersOwn):
        for each in [setting] if contestant.tune is None else _candidates(plan, contestant, dimension):
            yield run(each, setting.controller.code.name)


def _candidates(plan: Plan, contestant: Contestant, dimension: int) -> list[Setting]:
    """Between them they have each listed value of a tuned parameter, and each end of a range."""
    race = next(race for race in plan_races(plan, contestant) if dimension in race.training.dimensions)
    firsts: dict[str, int] = {}
    for number, values in enumerate(candidates := list(race.known.values())):
        for level in values.items():
            firsts.setdefault(repr(level), number)
    return [race.setting(candidates[k], dimension) for k in sorted(set(firsts.values()))[:_MOST_CANDIDATES]]
