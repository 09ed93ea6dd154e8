"""The calls, tokens and dollars that a study still needs. Nothing is evaluated, sent or written."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....controllers.llm.client import tokens
from ....controllers.llm.client.dialects import marks_cache
from ....controllers.llm.client.model import Model
from ....controllers.llm.client.pricing import Tariff, Usage, tariff_of
from ....platform.calls import Prompt, dollars
from ....platform.cases import Case
from ....platform.journal import CallKey, Reply
from ....platform.runs import Run, Setting
from ....tracking.journal import StoreJournal
from ..models.lookup import asker_of, calls_in_run, llm_of
from ..preparations.base import PlannedCalls

_ANSWER_TOKENS, _THINKING_TOKENS = 250, 1000
_THINKING_BY_EFFORT = {"none": 0, "minimal": 100, "low": 400, "high": 2000, "xhigh": 4000, "max": 8000}
_GUESSED_PERIOD, _GUESSED_PROMPT_TOKENS = 50, 1000
_SMALLEST_CACHED_PREFIX = 1024
_SAMPLED_CALLS = 24


@dataclass(frozen=True)
class Estimate:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    """None where the price is unknown."""
    uncached_cost_usd: float | None = 0.0
    measured: bool = True
    """Whether the replies' length comes from earlier replies."""

    def __add__(self, other: "Estimate") -> "Estimate":
        pairs = ((name, value, getattr(other, name)) for name, value in vars(self).items())
        sums = {name: None if None in (ours, theirs) else ours + theirs for name, ours, theirs in pairs}
        return replace(self, **sums | {"measured": self.measured and other.measured})

    def times(self, factor: float) -> "Estimate":
        counts = {name: round(getattr(self, name) * factor) for name in ("calls", "input_tokens", "output_tokens")}
        costs = {
            name: (cost := getattr(self, name)) and cost * factor for name in ("cost_usd", "uncached_cost_usd")
        }
        return replace(self, **counts, **costs)

    def __str__(self) -> str:
        if not self.calls:
            return "no calls"
        text = f"{self.calls:,} calls, about {self.input_tokens:,} tokens in and {self.output_tokens:,} out, "
        if not self.cost_usd:
            return text + ("cost unknown" if self.cost_usd is None else "free")
        uncached = self.uncached_cost_usd or 0
        saving = f" ({dollars(uncached)} without prompt caching)" if uncached > 1.1 * self.cost_usd else ""
        return f"{text}about {dollars(self.cost_usd)}{saving}"


def estimate_runs(runs: Sequence[Run], journal: StoreJournal, evidence: Sequence[Setting]) -> Estimate:
    """What these runs need beyond the journal. The replies to the `evidence` settings calibrate it."""
    by_setting: dict[Setting, set[tuple[int, ...]]] = {}
    for run in runs:
        by_setting.setdefault(run.setting, set()).add(run.case)
    if runs and calls_in_run(runs[0].setting) is None:
        return sum(
            (_unforeseen(s, journal, evidence).times(len(cases)) for s, cases in by_setting.items()), Estimate()
        )
    total, measure = Estimate(), _measure(evidence, journal) if runs else None
    for setting, cases in by_setting.items():
        paid = {(key.case, key.number) for key in journal.replies(setting.journal_key) if key.case in cases}
        done = Counter(number for _, number in paid)
        total += _estimate(
            setting, [len(cases) - done[number] for number in range(calls_in_run(setting) or 0)], measure
        )
    return total


def estimate_new_run(setting: Setting, journal: StoreJournal) -> Estimate:
    """What one more run of the setting needs."""
    if (calls := calls_in_run(setting)) is None:
        return _unforeseen(setting, journal, [setting])
    return _estimate(setting, [1] * calls, _measure([setting], journal))


def _unforeseen(setting: Setting, journal: StoreJournal, evidence: Sequence[Setting]) -> Estimate:
    """One run of a user's class, taken to be like the longest that it has made, if it has made any."""
    runs: defaultdict[tuple[str, Case], list[Reply]] = defaultdict(list)
    for key, reply in (item for each in evidence for item in journal.replies(each.journal_key).items()):
        runs[key.setting, key.case].append(reply)
    llm, replies = llm_of(setting), max(runs.values(), key=len, default=[])
    sizes = np.array([reply.input_tokens for reply in replies])
    measure = _Measure(float(np.mean([reply.output_tokens for reply in replies])), 1.0) if replies else None
    if not replies:
        sizes = np.full(max(setting.budget // _GUESSED_PERIOD, 1), _GUESSED_PROMPT_TOKENS)
    return _priced(llm, (sizes, 0 * sizes), [1] * len(sizes), _reply_tokens(llm), measure)


def _reply_tokens(llm: Model) -> int:
    """Before any is seen. A hosted model is taken to think."""
    thinks = llm.provider != "local"
    return _ANSWER_TOKENS + (_THINKING_BY_EFFORT.get(llm.effort or "", _THINKING_TOKENS) if thinks else 0)


def estimate_planned(planned: PlannedCalls, journal: StoreJournal) -> Estimate:
    """What a preparation's own calls need beyond the journal."""
    replies = {key.number: reply for key, reply in journal.replies(planned.key).items()}
    needed = [int(number not in replies) for number in range(len(planned.prompts))]
    lengths = [reply.output_tokens for reply in replies.values() if reply.input_tokens]
    measure = _Measure(sum(lengths) / len(lengths), 1.0) if lengths else None
    return _priced(planned.llm.with_limits(), _sizes(planned.prompts), needed, _reply_tokens(planned.llm), measure)


@dataclass(frozen=True)
class _Measure:
    reply_tokens: float
    prompt_scale: float
    """The server's count of tokens over ours."""


def _measure(settings: Sequence[Setting], journal: StoreJournal) -> _Measure | None:
    replies: list[Reply] = []
    expected = 0.0
    for setting in {setting.journal_key: setting for setting in settings}.values():
        found: dict[CallKey, Reply] = journal.replies(setting.journal_key)
        counted = {key: reply for key, reply in found.items() if reply.input_tokens}
        if counted:
            sizes, _ = _prompt_sizes(setting, 1 + max(key.number for key in counted))
            expected += sum(sizes[key.number] for key in counted)
            replies += counted.values()
    if not replies:
        return None
    sent, received = sum(r.input_tokens for r in replies), sum(r.output_tokens for r in replies)
    return _Measure(received / len(replies), sent / expected)


def _estimate(setting: Setting, needed: list[int], measure: _Measure | None) -> Estimate:
    """`needed` has, for each call's number, how many such calls are to be made."""
    if not any(needed):
        return Estimate()
    llm, form = llm_of(setting), asker_of(setting).typical_prompts(setting.arena, [0])[0].form
    held_to = "".join(choices[0] for choices in form) if llm.model_file else ""
    reply_tokens = tokens.typical(held_to) + 2 if held_to else _reply_tokens(llm)
    return _priced(llm, _prompt_sizes(setting, len(needed)), needed, reply_tokens, measure)


def _priced(
    llm: Model, counted: tuple[np.ndarray, np.ndarray], needed: list[int], assumed: int, measure: _Measure | None
) -> Estimate:
    tariff = tariff_of(llm)
    known = measure or _Measure(min(assumed, llm.max_tokens or assumed), 1.0)
    sizes, prefixes = (np.floor(known.prompt_scale * counts) for counts in counted)
    prefixes *= prefixes >= _SMALLEST_CACHED_PREFIX
    if not marks_cache(llm, tariff) and (tariff.bills_cache_writes or tariff.vendor != "openai"):
        prefixes *= 0  # only OpenAI's older models cache without being asked
    read = np.minimum(np.append(0, prefixes[:-1]), prefixes)
    usages = [
        Usage(int(size), int(cached), int(prefix - cached), round(known.reply_tokens))
        for size, prefix, cached in zip(sizes, prefixes, read, strict=True)
    ]
    uncached = [usage._replace(cache_read_tokens=0, cache_write_tokens=0) for usage in usages]
    counts = sum(needed), int(sizes @ needed), round(known.reply_tokens * sum(needed))
    return Estimate(*counts, _cost(tariff, usages, needed), _cost(tariff, uncached, needed), measure is not None)


def _cost(tariff: Tariff, usages: list[Usage], needed: list[int]) -> float | None:
    costs = ((tariff.cost(usage) or 0) * count for usage, count in zip(usages, needed, strict=True))
    return sum(costs) if tariff.known else None


def _prompt_sizes(setting: Setting, calls: int) -> tuple[np.ndarray, np.ndarray]:
    """The usual tokens of each call's prompt, and of the part that can be cached."""
    numbers = np.unique(np.geomspace(1, calls, _SAMPLED_CALLS).round().astype(int) - 1).tolist()
    sizes, prefixes = _sizes(asker_of(setting).typical_prompts(setting.arena, numbers))
    return np.interp(range(calls), numbers, sizes), np.interp(range(calls), numbers, prefixes)


def _sizes(prompts: Sequence[Prompt]) -> tuple[np.ndarray, np.ndarray]:
    sizes = [tokens.typical(prompt.text) + tokens.framing(prompt) // 2 for prompt in prompts]
    return np.array(sizes), np.array([tokens.typical(prompt.cached_text) for prompt in prompts])
