"""`study init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...platform.errors import InputError, unknown_name
from ..design.study_file import PRESETS, preset_names

_TEMPLATE = Path(__file__).parent / "new_study.toml"


def init(
    name: Annotated[str, Argument(help="The study to create, as NAME.toml.", metavar="NAME")] = "study",
    preset: Annotated[str | None, Option("--preset", "--from", help="Start from a copy of this preset.")] = None,
) -> None:
    """Write a study file to start from."""
    from ..design.spec import checked_name

    if preset is not None and preset not in preset_names():
        raise InputError(unknown_name("preset", preset, preset_names()))
    path = Path(name if name.lower().endswith(".toml") else f"{name}.toml")
    checked_name(path.stem)
    if path.exists():
        raise InputError(f"{path} exists already; choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((PRESETS / f"{preset}.toml" if preset else _TEMPLATE).read_bytes())
    print(f"Wrote {path}. Edit it, then: platform study run {path}")
