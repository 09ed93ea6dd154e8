"""What a study may do only when it is asked to: start a second store, or send a key where a stranger says."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ....controllers.llm.client.model import Model
from ....controllers.llm.client.model_files import cache_folder
from ....platform.digests import digest
from ....platform.errors import InputError
from ....tracking.journal import has_replies
from ....tracking.json_lines import append_line, read_lines
from ....tracking.store import Store
from ...design.contestants import Contestant
from ...design.plan import Plan
from ..preparations.preparing import planned_calls, possible_settings
from .models_used import models_of

BUNDLE_DESCRIPTION = "bundle.json"


class Consent(NamedTuple):
    pay_again: bool = False
    """To make anew the paid runs that an upgrade, or an edit of the objectives, has outdated."""
    send_key: Sequence[str] = ()
    """The variables whose keys a bundle's study may send."""
    named_store: bool = True
    """Whether the user named the store, and so may mean a new one."""


def paying_again(cause: str, prices: Mapping[str, object], meanwhile: str) -> InputError:
    """The refusal that `pay_again` lifts. `prices` are by label."""
    return InputError(
        f"{cause}, so these paid runs would be made anew:\n"
        + "".join(f"  {label}: {price}\n" for label, price in prices.items())
        + f"  To pay for that, add --pay-again (in Python, pay_again=True). {meanwhile}"
    )


def check_consent(plan: Plan, contestants: Sequence[Contestant], store: Store, consent: Consent) -> None:
    """Raise `InputError` before any work. Otherwise remember, for this user, which store the study pays into."""
    hosted = {c: [llm for llm in models_of(plan, c) if llm.provider != "local"] for c in contestants}
    if _is_in_bundle(plan.folder.path):
        _check_keys([llm for models in hosted.values() for llm in models], consent)
    if keys := {key for c, models in hosted.items() if models for key in _journal_keys(plan, c)}:
        _check_store(plan, keys, store, consent)


def _is_in_bundle(folder: Path) -> bool:
    return any((above / BUNDLE_DESCRIPTION).is_file() and (above / "study").is_dir() for above in folder.parents)


def _check_keys(models: Sequence[Model], consent: Consent) -> None:
    unasked = {
        (llm.api_key_env, urlsplit(llm.base_url).netloc if llm.base_url else llm.provider)
        for llm in models
        if llm.api_key_env and llm.api_key_env not in consent.send_key
    }
    if unasked:
        sent = " and ".join(f"the contents of your variable {name} to {host}" for name, host in sorted(unasked))
        options = " ".join(sorted({f"--send-key {name}" for name, _ in unasked}))
        raise InputError(
            f"this study came in a bundle, and would send {sent}.\n"
            f"  If you want that, add {options} (in Python, send_key=[…]). --offline sends nothing."
        )


def _journal_keys(plan: Plan, contestant: Contestant) -> Iterator[str]:
    yield from (calls.key for calls in planned_calls(plan, contestant))
    if contestant.calls_model:
        piloted = plan.settings(contestant, "training")
        yield from (setting.journal_key for setting in (*possible_settings(plan, contestant), *piloted))


def _check_store(plan: Plan, keys: set[str], store: Store, consent: Consent) -> None:
    """The default store is in the working folder, so a command from elsewhere would pay for everything again."""
    memory = cache_folder() / "stores" / f"{digest(str(plan.folder.path))}.jsonl"
    used = {Path(str(line.get("store"))) for line in read_lines(memory)}
    if not consent.named_store and not has_replies(store.root, keys):
        for other in sorted({*used, plan.folder.path / store.root.name}):
            if has_replies(other, keys):
                raise InputError(
                    f"this study's model calls are in the store {other}, and would be paid for again in "
                    f"{store.root}.\n  Continue with --store {other}, or name the new store with --store."
                )
    if store.root not in used:
        with suppress(OSError):  # a read-only home
            append_line(memory, {"store": str(store.root)})
