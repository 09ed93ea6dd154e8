"""The types of a model's parameters. A study file is shared and bundled, so none of them may hold a key."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator

from ....platform.errors import unknown_name
from ....platform.parameters import NonNegative, Parameters

PROVIDERS = ("anthropic", "openai", "local")
HEADER_OPTIONS = ("extra_headers", "extra_query")
"""The options that do not go in a request's body."""

_KEY_ADVICE = "put the key in an environment variable, and give that variable's name as api_key_env"
_SECRET_NAME = re.compile(
    r"(?:^|[-_]|(?<=[a-z])(?=[A-Z]))"
    r"(?i:(?:api[-_]?)?keys?|token|secrets?|password|auth|authorization|cookie|credentials?)$"
)
_SECRET_TEXT = re.compile(
    r"\b(?:Bearer|Basic) [\w.+/=-]{8}|\b(?:sk-|gsk_|hf_|xai-|gh[pos]_|AIza)[\w-]{12}|://[^/\s]{1,200}@"
    r"|(?i:key|token|secret|password|authorization) ?[=:] ?[\w.+/-]{8}"
)
_FREE_OPTIONS = {
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "stop_sequences", "logit_bias", "logprobs"),
    *("top_logprobs", "frequency_penalty", "presence_penalty", "repetition_penalty", "response_format"),
    *("verbosity", "thinking", "reasoning", "reasoning_effort", "output_config"),
    *("metadata", "user", "safety_identifier", "store", "prompt_cache_key", *HEADER_OPTIONS),
}
"""Known to change nothing but the number of tokens, within max_tokens."""
_UNBOUNDED_OPTIONS = (
    *("n", "best_of", "prediction", "audio", "modalities", "models", "fallbacks"),
    *("tools", "functions", "web_search_options", "search_parameters", "plugins", "mcp_servers", "container"),
)
_OWN_OPTIONS = {
    **dict.fromkeys(
        ("max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict"),
        "use the controller's max_tokens",
    ),
    **dict.fromkeys(("model", "timeout", "base_url"), "it is a parameter of the controller itself"),
    **dict.fromkeys(("messages", "system"), "use a template as the prompt"),
    **dict.fromkeys(("cache_control", "prompt_cache_options"), "use the controller's cache"),
    **dict.fromkeys(_UNBOUNDED_OPTIONS, "a call's cost would have no upper bound, so the cap could not be kept"),
    "stream": "replies are read whole",
}


class Price(Parameters):
    """Dollars per million tokens."""

    input: NonNegative
    output: NonNegative
    cache_read: NonNegative | None = None
    cache_write: NonNegative | None = None


def _model(model: str) -> str:
    provider, colon, name = (part.strip() for part in model.partition(":"))
    provider = provider.lower()
    if colon and provider not in PROVIDERS:
        raise ValueError(unknown_name("provider", provider, PROVIDERS))
    if not name and (colon or provider != "local"):
        raise ValueError('expected "anthropic:NAME", "openai:NAME", "local" or "local:FILE.gguf"')
    if provider == "local" and name and not re.search(r"\.gguf(?:@[\w.-]+)?$", name, re.IGNORECASE):
        raise ValueError('expected a GGUF file, as in "local:models/FILE.gguf" or "local:OWNER/REPO/FILE.gguf"')
    return f"{provider}:{name}" if name else provider


def _base_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not re.fullmatch(r"[!-~]+", url.strip()):
        raise ValueError('expected an address such as "http://localhost:8000/v1"')
    if re.search("[@?#]", url):
        raise ValueError(f"it cannot hold a password or a query; {_KEY_ADVICE}")
    return url.strip().rstrip("/")


def _variable(name: str) -> str:
    """Keys are long and mix letters' case with digits, which a variable's name does not."""
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[A-Za-z_]\w{0,19}|[A-Za-z_]+\d{0,2}", name):
        raise ValueError(f"expected the name of a variable, such as GROQ_API_KEY, and not a key; {_KEY_ADVICE}")
    return name


def _options(options: dict[str, Any]) -> dict[str, Any]:
    for name in (*HEADER_OPTIONS, "extra_body"):
        if not isinstance(options.get(name, {}), Mapping):
            raise ValueError(f"{name} must be a table")
    flat = {name: value for name, value in options.items() if name != "extra_body"} | options.get("extra_body", {})
    for name in flat.keys() & _OWN_OPTIONS.keys():
        raise ValueError(f"{name} cannot be set here: {_OWN_OPTIONS[name]}")
    for name, value in flat.items():
        if name != "prompt_cache_key" and _holds_secret({name: value}):
            raise ValueError(
                f"{'a name' if _SECRET_TEXT.search(name) else name} seems to hold a secret; {_KEY_ADVICE}"
            )
    try:
        text = json.dumps(flat, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("expected only text, finite numbers, booleans, lists and tables") from None
    return json.loads(text, parse_float=lambda number: int(x) if (x := float(number)).is_integer() else x)


def priced_options(options: Mapping[str, Any]) -> list[str]:
    """Those that may change a vendor's prices, which is any that is not known to leave them alone."""
    betas = [name for name in options.get("extra_headers", {}) if name.lower().endswith("-beta")]
    return [*sorted(options.keys() - _FREE_OPTIONS), *betas]


def _holds_secret(value: Any) -> bool:
    """By any name or text within it, at any depth."""
    if isinstance(value, Mapping):
        return any(_SECRET_NAME.search(str(name)) or _holds_secret([name, item]) for name, item in value.items())
    if isinstance(value, list | tuple):
        return any(map(_holds_secret, value))
    return isinstance(value, str) and bool(_SECRET_TEXT.search(value))


ModelName = Annotated[str, AfterValidator(_model)]
BaseUrl = Annotated[str, AfterValidator(_base_url)]
Variable = Annotated[str, AfterValidator(_variable)]
Options = Annotated[dict[str, Any], AfterValidator(_options)]
