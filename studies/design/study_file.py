"""Finding and reading study files and presets."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from ...platform import limits
from ...platform.errors import InputError, unknown_name

PRESETS = Path(__file__).parent / "presets"


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def find_study_file(study: str | Path) -> Path:
    """The file at this path, or else the preset of this name."""
    path = Path(study).expanduser()
    if path.is_file():
        return path.resolve()
    if str(study).lower() in preset_names():
        return PRESETS / f"{str(study).lower()}.toml"
    if path.suffix or len(path.parts) != 1:
        raise InputError(f"there is no study file {path}")
    nearby = [file.name for file in Path().glob("*.toml") if file.name != "pyproject.toml"]
    raise InputError(unknown_name("study file or preset", str(study), preset_names() + nearby))


def read_study_file(path: Path) -> dict[str, Any]:
    """The file's tables. The study's name defaults to the file's stem."""
    limits.check_limit(path.stat().st_size, limits.STUDY_FILE_BYTES, f"bytes in {path.name}")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8") from None
    try:
        return {"name": path.stem} | tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid TOML: {error}{_lookalike(text, str(error))}") from None


def _lookalike(text: str, error: str) -> str:
    """Text from a web page or a PDF has spaces, quotes and dashes that only look like TOML's."""
    place = re.search(r"line (\d+), column (\d+)\)$", error)
    letter = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    return "" if letter.isascii() else f". The character there is {unicodedata.name(letter, ascii(letter))}."
