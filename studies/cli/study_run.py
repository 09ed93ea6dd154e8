"""`study run` and `study tune`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ...platform.errors import InputError
from .options import (
    DEFAULT_STORE,
    DryRun,
    Jobs,
    Json,
    NewOrOldStore,
    Only,
    PayAgain,
    Replace,
    Scheduler,
    SendKey,
    Study,
    TrackingUri,
    print_json,
)

if TYPE_CHECKING:
    from ...tracking.store import Store
    from ..design.plan import Plan
    from ..progress import Progress


def run(
    study: Study,
    store: NewOrOldStore = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    only: Only = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    no_report: Annotated[bool, Option("--no-report", help="Do not write the HTML report.")] = False,
    pilot: Annotated[
        bool, Option("--pilot", help="Only try each model in a few runs, and show its replies and cost.")
    ] = False,
    offline: Annotated[bool, Option("--offline", help="Use only stored model replies; call no model.")] = False,
    tracking_uri: TrackingUri = None,
    replace: Replace = False,
    pay_again: PayAgain = False,
    send_key: SendKey = None,
    fresh: Annotated[
        list[str] | None,
        Option(
            metavar="PATTERN",
            help="Ignore these controllers' stored results: tune, run and pay for them again. Repeatable.",
        ),
    ] = None,
) -> None:
    """Run a study, and print its verdict and ranking.

    This tunes the controllers that ask for it, computes the runs that are not yet stored, writes the report and
    publishes to MLflow. Repeat the command to resume an interrupted study.
    """
    if pilot and fresh:
        raise InputError("--pilot and --fresh cannot be combined, since a pilot makes none of the study's runs")
    plan, records, progress = _open(study, store or DEFAULT_STORE)
    consent: dict[str, Any] = {"pay_again": pay_again, "send_key": send_key or (), "named_store": bool(store)}
    if dry_run:
        from .dry_run import show_dry_run

        return show_dry_run(plan, only or (), records, as_json, jobs, fresh or ())
    if pilot:
        from ..execution.spending.consent import Consent
        from .pilot import run_pilot

        return run_pilot(plan, plan.select(only or ()), records, offline, Consent(**consent), progress, as_json)

    from ..pipeline import Options, run_study
    from .ranking import controllers_json, print_results

    options = Options(
        jobs,
        scheduler,
        only or (),
        offline,
        not no_report,
        tracking_uri=tracking_uri,
        replace=replace,
        fresh=fresh or (),
        **consent,
    )
    with redirect_stdout(sys.stderr):  # users' code may print
        outcome = run_study(plan, records, options, progress)
    report = str(outcome.report) if outcome.report else None
    if as_json:
        controllers = controllers_json(outcome.results)
        print_json(
            {
                "study": plan.name,
                "runs_computed": outcome.runs_computed,
                "report": report,
                "best_classical": outcome.results.manifest.best_classical,
                "controllers": controllers,
            }
        )
    else:
        print_results(outcome.results)
        print(f"\n{outcome.runs_computed:,} runs computed." + (f" Report: {report}" if report else ""))
    if outcome.failure:
        raise outcome.failure
    return None


def tune(
    study: Study,
    store: NewOrOldStore = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    only: Only = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    tracking_uri: TrackingUri = None,
    replace: Replace = False,
    pay_again: PayAgain = False,
    send_key: SendKey = None,
) -> None:
    """Only tune the controllers that ask for it, and print the winners."""
    plan, records, progress = _open(study, store or DEFAULT_STORE)
    consent: dict[str, Any] = {"pay_again": pay_again, "send_key": send_key or (), "named_store": bool(store)}
    if dry_run:
        from .dry_run import show_dry_run

        return show_dry_run(plan, only or (), records, as_json, jobs)

    from ..pipeline import Options, tune_study
    from .winners import print_winners, winners_json

    labels = [contestant.label for contestant in plan.select(only or ()) if contestant.preparation]
    if not labels:
        raise InputError("no controller asks to be tuned; add `tune = true` to a controller's table")
    with redirect_stdout(sys.stderr):
        plan = tune_study(
            plan,
            records,
            Options(jobs, scheduler, labels, tracking_uri=tracking_uri, replace=replace, **consent),
            progress,
        )
    if as_json:
        return print_json({"study": plan.name, "controllers": winners_json(plan, plan.select(labels))})
    return print_winners(plan, plan.select(labels))


def _open(study: str, store: Path) -> "tuple[Plan, Store, Progress]":
    from ...tracking.store import Store
    from ..design.planning import load_plan
    from ..progress import Progress

    progress = Progress()
    with redirect_stdout(sys.stderr):
        return load_plan(study), Store(store, progress.say), progress
