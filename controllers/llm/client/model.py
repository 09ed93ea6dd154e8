"""A model's own settings: which it is, where it runs, what it costs, and its limits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from ....platform.parameters import AnyCase, Count, Parameters, Positive
from ....platform.user_code.folder import StudyFolder
from .fields import HEADER_OPTIONS, BaseUrl, ModelName, Options, Price, Variable
from .model_files import ModelFile

OF_CONNECTION = frozenset({"api_key_env", "concurrency", "timeout", "price", "cache", "max_tokens_field"})
"""Settings that can change while the results stay."""
_ROOM_TO_THINK = 16_000


class Model(Parameters):
    """A method that uses a model inherits these, or holds them as its field `llm`."""

    model: ModelName
    """One of "anthropic:NAME", "openai:NAME", "local" and "local:PATH_OR_HUB_FILE.gguf"."""
    context: Count | None = None
    """Tokens for a prompt and its reply; a longer log loses its oldest entries (default: 100000; local: 8192)."""
    max_tokens: Count | None = None
    """The longest reply, thinking included (default: 16000, or less in a small context; local: 400)."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """The server's name for that limit: max_tokens, or max_completion_tokens (the default for OpenAI's models)."""
    effort: Annotated[Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"], AnyCase] | None = None
    """How much the model thinks before it answers (default: the model's own)."""
    options: Options = Field(default_factory=dict)
    """More fields of the request, such as a seed."""
    base_url: BaseUrl | None = None
    """A server that speaks the provider's API."""
    deployment: str | None = None
    """A name for the server. With it, stored runs stay valid when base_url changes."""
    api_key_env: Variable | None = None
    """The environment variable with the key (default: the vendor's; with base_url, no key is sent)."""
    price: Price | None = None
    """Dollars per million tokens: input, output, and optionally cache_read and cache_write."""
    concurrency: Annotated[Count, Field(le=1024)] = 8
    """The most calls in flight to this model."""
    timeout: Annotated[Positive, Field(le=86_400)] | None = None
    """Seconds to wait for a reply (default: 120, or more for a large max_tokens)."""
    cache: bool | None = None
    """Mark the prompt for the vendor's cache (default: where the model takes such marks)."""

    _folder: Path = PrivateAttr(default_factory=Path)
    _known_checksum: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _server_is_hosted(self) -> Self:
        for name in "base_url", "deployment", "api_key_env", "price", "effort":
            if self.provider == "local" and getattr(self, name) is not None:
                raise ValueError(f'{name} does not apply to a local model; for a server, use "openai:NAME"')
        if self.deployment is not None and self.base_url is None:
            raise ValueError("deployment names a server of your own, so it needs base_url")
        if self.provider == "anthropic" and self.effort in ("none", "minimal"):
            raise ValueError("effort: Anthropic's API takes low or more")
        return self

    @classmethod
    def from_study(cls, table: Mapping[str, Any], folder: StudyFolder) -> Self:
        llm = cls.from_table(table)
        if llm.provider == "local":
            folder.admit_data("model file", llm.model_name)
        llm._folder = folder.path
        return llm

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def model_name(self) -> str:
        return self.model.partition(":")[2]

    @property
    def model_file(self) -> ModelFile | None:
        return ModelFile(self.model_name, self._folder, self._known_checksum) if self.provider == "local" else None

    def with_limits(self) -> Self:
        """With the defaults of `context` and `max_tokens`, which the client needs."""
        if self.context and self.max_tokens:
            return self
        local = self.provider == "local"
        context = self.context or (8192 if local else 100_000)
        usual = 400 if local else min(max(context // 4, 2000), _ROOM_TO_THINK)
        return self.model_copy(update={"context": context, "max_tokens": self.max_tokens or usual})

    def manner(self) -> str:
        """Equal for methods whose replies are about equally usable."""
        return repr([self.model, self.base_url, self.max_tokens, self.effort, self.options])

    def knowing(self, checksums: Mapping[str, str]) -> Self:
        """A copy that knows its file's checksum where the file is absent. `checksums` is by `model`."""
        copy = self.model_copy()
        copy._known_checksum = checksums.get(self.model)
        return copy

    def parameters(self) -> dict[str, Any]:
        """All fields as a study file would give them, but for the headers' values."""
        parameters = self.model_dump(mode="json", exclude_none=True)
        for name in parameters["options"].keys() & set(HEADER_OPTIONS):
            parameters["options"][name] = dict.fromkeys(self.options[name], "…")
        return parameters if self.options else {k: v for k, v in parameters.items() if k != "options"}

    def deciding_fields(self) -> dict[str, Any]:
        """For an identity: all fields but those of the connection, with a model's file known by its content."""
        left_out = set(OF_CONNECTION) | ({"base_url"} if self.deployment is not None else set())
        fields = self.model_dump(mode="json", exclude=left_out, exclude_none=True)
        if file := self.model_file:
            fields["model"] = file.identity()
        return fields


def model_of(method: Parameters) -> Model | None:
    """The model that a method uses, in its runs or before them."""
    return method if isinstance(method, Model) else getattr(method, "llm", None)


def knowing(method: Any, checksums: Mapping[str, str]) -> Any:
    """The method, with `Model.knowing` applied to its model."""
    if isinstance(method, Model):
        return method.knowing(checksums)
    return method.model_copy(update={"llm": method.llm.knowing(checksums)}) if model_of(method) else method
