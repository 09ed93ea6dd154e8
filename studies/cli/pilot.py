"""`--pilot`: what a few runs of each model show."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

from ...platform.calls import STATUSES, Call, dollars
from ...platform.text import on_one_line
from ...tracking.store import Store
from ..analysis.wording import abridged
from ..design.contestants import Contestant
from ..design.plan import Plan
from ..execution.pilot import pilot
from ..execution.spending.consent import Consent
from ..progress import Progress
from ..tuning.summary import Bill
from .options import print_json

_SAMPLES = 3
_SHOWN_CHARACTERS = 600


def run_pilot(
    plan: Plan,
    contestants: Sequence[Contestant],
    store: Store,
    offline: bool,
    consent: Consent,
    progress: Progress,
    as_json: bool,
) -> None:
    with redirect_stdout(sys.stderr):  # users' code may print
        calls, forecast, failure = pilot(plan, contestants, store, offline, consent, progress)
    if any(calls.values()):
        findings = [_findings(label, runs) for label, runs in calls.items()]
        if as_json:
            print_json({"study": plan.name, "controllers": findings, "estimate": forecast.as_json()})
        else:
            print("\n\n".join([*map(_describe, findings), forecast.describe()]))
    if failure:
        raise failure


def _findings(label: str, runs: Sequence[Sequence[Call]]) -> dict[str, Any]:
    calls = [call for run in runs for call in run]
    statuses, bill = Counter(call.status for call in calls), Bill.of(calls)
    # One sample of each status that occurred, failures first, and then some from across the runs.
    by_status = [next(call for call in calls if call.status == s) for s in reversed(STATUSES) if statuses[s]]
    samples = {call.reply: call for call in by_status}
    for call in calls[len(calls) // _SAMPLES :: len(calls) // _SAMPLES + 1]:
        if len(samples) < _SAMPLES:
            samples.setdefault(call.reply, call)
    return {
        "name": label,
        "runs": len(runs),
        "calls": len(calls),
        "fallbacks": sum(call.fell_back for call in calls),
        "statuses": {status: statuses[status] for status in STATUSES},
        "cost_usd": bill.cost_usd,
        "mean_output_tokens": bill.output_tokens / len(calls) if calls else None,
        "prompt": calls[0].messages if calls else [],
        "samples": [{"reply": c.reply, "status": c.status, "decision": c.decision} for c in samples.values()],
    }


def _describe(found: dict[str, Any]) -> str:
    if not found["calls"]:
        return f"{found['name']}: no calls"
    statuses = ", ".join(f"{count:,} {status}" for status, count in found["statuses"].items())
    cost = "cost unknown" if found["cost_usd"] is None else dollars(found["cost_usd"])
    lines = [
        f"{found['name']}: {found['runs']} runs, {found['calls']:,} calls, {cost}, "
        f"{found['mean_output_tokens']:,.0f} tokens a reply",
        f"  {statuses}",
        "  The first prompt's last message:",
        _quoted(found["prompt"][-1]["content"]),
    ]
    for sample in found["samples"]:
        read_as = f", read as {sample['decision']}" if sample["decision"] else ""
        lines += [f"  A reply ({sample['status']}{read_as}):", _quoted(sample["reply"] or "(empty)")]
    return "\n".join(lines)


def _quoted(text: str) -> str:
    """Indented, without its middle if it is long, and without characters that a terminal would obey."""
    return "\n".join(f"    | {on_one_line(line)}" for line in abridged(text, _SHOWN_CHARACTERS).split("\n"))
