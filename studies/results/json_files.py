"""Reading the JSON files that describe a stored study."""

from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from ...platform.errors import EvosteerError

Content = TypeVar("Content")


def if_intact(path: Path, kind: type[Content]) -> Content | None:
    """None if the file is missing or damaged."""
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def required(path: Path, kind: type[Content], remedy: str) -> Content:
    if (content := if_intact(path, kind)) is None:
        raise EvosteerError(f"{path} is damaged; {remedy}")
    return content
