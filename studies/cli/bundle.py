"""`study bundle` and `study verify`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from .options import DEFAULT_STORE, Jobs, Json, Name, Only, StoreFolder, load_results, print_json

if TYPE_CHECKING:
    from ..exchange.verifying import Verification


def bundle(
    name: Name,
    out: Annotated[Path | None, Option(metavar="FILE.zip", help="The archive (default: NAME.bundle.zip).")] = None,
    include: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Also pack this file or folder, such as data that was left out. Repeatable."),
    ] = None,
    store: StoreFolder = DEFAULT_STORE,
) -> None:
    """Pack a finished study into one archive to share.

    It holds the study's prompts, code, tuned values, model calls, results and software versions.
    """
    from ...platform.text import printable
    from ..analysis.wording import listed
    from ..exchange.bundles import complete_source, needs_run_code, write_bundle

    results = load_results(name, store)
    path = write_bundle(results.store, results.manifest.name, out, include or (), lambda s: print(printable(s)))
    print(f"Wrote {path} ({path.stat().st_size / 1e6:,.2f} MB). Try it with `platform study verify {path}`.")
    if needs_run_code(source := complete_source(results)):
        print("Your own code or prompts need --run-code there.")
        for what, names in (
            ("It holds the data", source.data),
            ("Add --include to also pack the data", source.left_out),
        ):
            if names:
                print(f"{what} {printable(listed(names))}.")


def verify(
    path: Annotated[Path, Argument(help="An archive from `study bundle`.", metavar="BUNDLE")],
    run_code: Annotated[
        bool, Option("--run-code", help="Run the code in the bundle, with your rights. Read it first.")
    ] = False,
    only: Only = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Recompute a bundle, and say whether the numbers match.

    Model replies are replayed from the bundle, so this needs no API key and costs nothing.
    """
    from ..exchange.verifying import verify_bundle
    from ..progress import Progress

    with redirect_stdout(sys.stderr):  # its code may print
        verification = verify_bundle(path, run_code, only or (), jobs, Progress())
    if as_json:
        print_json({"matches": verification.matches, **asdict(verification)})
    else:
        print("\n".join(_lines(verification)))
    raise Exit(0 if verification.matches else 1)


def _lines(verification: "Verification") -> list[str]:
    from ..analysis.wording import counted

    lines, runs = [], 0
    for comparison in verification.controllers:
        counts = asdict(comparison)
        name = counts.pop("name")
        runs += sum(counts.values())
        lines += [f"{name}: " + ", ".join(f"{n:,} {what.replace('_', ' ')}" for what, n in counts.items() if n)]
    lines += verification.faults
    if verification.not_recomputed:
        lines += [f"Not recomputed, so not checked: {', '.join(verification.not_recomputed)}"]
    lines += [f"{name} was {then}, and is {now} here." for name, (then, now) in verification.versions.items()]
    if verification.matches:
        return [*lines, f"\nThe numbers of {verification.study} match: {counted(runs, 'run')} recomputed."]
    return [*lines, f"\nThe numbers of {verification.study} DO NOT match."]
