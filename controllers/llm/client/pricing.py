"""What a model's calls cost."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from ....platform.errors import InputError
from .fields import Price, priced_options
from .model import Model

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_ANTHROPIC_CACHE_READ, _ANTHROPIC_CACHE_WRITE = 0.1, 1.25
_ROUNDING = 128
"""Worst cases are rounded up to so many tokens, since pricing each one afresh is slow."""
PRICE_ADVICE = "give price = { input = …, output = … } in dollars per million tokens"


class Usage(NamedTuple):
    input_tokens: int
    """Cached ones included."""
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int


@dataclass(frozen=True, eq=False)
class Tariff:
    prices: "ModelPrice | None"
    """None where nothing is known to be billed."""
    known: bool = True
    """False for a self-hosted model, whose cost is unknown and not zero."""
    vendor: str | None = None
    """Whose price list has the model."""
    tiers: "dict[str, Tariff]" = field(default_factory=dict)
    """For each class of service with prices of its own, by a name such as "service_tier=priority"."""

    def cost(self, usage: Usage) -> float | None:
        if self.prices is None:
            return 0.0 if self.known else None
        import genai_prices

        return float(self.prices.calc_price(genai_prices.Usage(**usage._asdict()))["total_price"])

    @property
    def paid(self) -> bool:
        return self.prices is not None

    @property
    def bills_cache_writes(self) -> bool:
        return getattr(self.prices, "cache_write_mtok", None) is not None

    def worst_case(self, sent: int, received: int) -> float:
        """The most that so many tokens can cost."""
        return _dearest(self, sent + -sent % _ROUNDING, received)


@lru_cache(maxsize=4096)
def _dearest(tariff: Tariff, sent: int, received: int) -> float:
    return max(tariff.cost(Usage(sent, 0, written, received)) or 0.0 for written in (0, sent))


def tariff_of(llm: Model) -> Tariff:
    """Raise `InputError` for a vendor's model whose price is unknown."""
    if llm.provider == "local":
        return _FREE
    tariff = _tariff(llm.model, llm.base_url, llm.price and llm.price.model_dump_json())
    if tariff.paid and not llm.price and (options := priced_options(llm.options)):
        raise InputError(f"the option {options[0]} may change what {llm.model} costs; {PRICE_ADVICE}")
    return tariff


_FREE = Tariff(None)


@lru_cache(maxsize=256)
def _tariff(model: str, base_url: str | None, own: str | None) -> Tariff:
    price = Price.model_validate_json(own) if own else None
    provider, _, name = model.partition(":")
    vendor, listed = _look_up(provider, name, base_url)
    if price:
        return Tariff(_own_prices(price, provider) if any(vars(price).values()) else None, True, vendor)
    if vendor is None:
        return Tariff(None, known=False)
    if listed is None:
        raise InputError(f"the price of {model} is unknown; check its name, or {PRICE_ADVICE}")
    variants = (variant.when for variant in listed.price_variants or ())
    tiers = {f"{k}={v}": _listed(listed, {k: v}) for when in variants if len(when) == 1 for k, v in when.items()}
    return Tariff(_listed(listed, {}).prices, True, vendor, tiers)


def _listed(model: "ModelInfo", context: Any) -> Tariff:
    """Some prices change with the hour, so this is the dearest of the coming day."""
    hours = (datetime.now(UTC) + timedelta(hours=hour) for hour in range(24))
    prices = {repr(each): each for each in (model.get_prices(hour, context) for hour in hours)}
    return max(map(Tariff, prices.values()), key=lambda tariff: tariff.cost(Usage(1000, 0, 0, 1000)) or 0)


def is_nearby(url: str) -> bool:
    """Whether the address is on this machine."""
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _look_up(provider: str, name: str, base_url: str | None) -> "tuple[str | None, ModelInfo | None]":
    """The vendor and its prices. A vendor's model behind an unknown address is taken to be behind a proxy."""
    from genai_prices.data_snapshot import get_snapshot

    price_list = get_snapshot()
    try:
        vendor = price_list.find_provider(None, None, base_url).id if base_url else provider
    except LookupError:
        vendor = None
    for candidate in [vendor] if vendor else [provider, "anthropic", "openai"]:
        try:
            _, model = price_list.find_provider_model(name, None, candidate, None)
        except LookupError:
            continue
        return candidate, model
    return vendor, None


def _own_prices(price: Price, provider: str) -> "ModelPrice":
    from genai_prices.types import ModelPrice

    if provider == "anthropic":
        usual = {"cache_read": _ANTHROPIC_CACHE_READ, "cache_write": _ANTHROPIC_CACHE_WRITE}
        rates = {name: share * price.input for name, share in usual.items()}
    else:
        rates = {}
    rates |= price.model_dump(exclude_none=True)
    return ModelPrice(**{f"{name}_mtok": Decimal(f"{rate:.12g}") for name, rate in rates.items()})
