"""The space that figures and tables are made for, and how names are broken to fit it."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar

from ...design.display_names import MATHEMATICS
from ...results.manifest import Entry

T = TypeVar("T")
_LONGEST_NAME = 100
_WORD = re.compile(rf"(?:{MATHEMATICS.pattern}|\S)+\s*")
_HYPHENATED = re.compile(rf"(?=.)(?:{MATHEMATICS.pattern}|[^-_/])*[-_/]*")
_SYMBOL = re.compile(rf"{MATHEMATICS.pattern}|\\\$|.")
_EMS = dict.fromkeys("fijlrtI.,:;'!|()[]/- ", 0.4) | dict.fromkeys("mw%@&+=<>#~^", 1.0) | {"M": 1.1, "W": 1.2}


@dataclass(frozen=True)
class Sheet:
    width: float = 9.0
    """Inches."""
    height: float = math.inf
    """What is taller is split into parts."""
    names: Mapping[str, str] = field(default_factory=dict)
    """What is shown for a label, as `marked_up` text."""

    def marked_up(self, text: str) -> str:
        """Mathematics stands between dollar signs, and a plain one has a backslash before it."""
        return self.names.get(text) or uninterpreted(text)

    def across(self, most: int, least_width: float = 2.0) -> int:
        """How many panels fit side by side."""
        return max(min(most, int(self.width / least_width)), 1)

    def scaled(self, height: float) -> float:
        """A height that suits the widest sheet, for this one."""
        return height * min(max(self.width / 9, 0.65), 1)

    def parts(self, items: Sequence[T], height_of: Callable[[list[T]], float]) -> list[list[T]]:
        """As few parts as fit the height, each with at least one item."""
        return even_chunks(items, lambda part: height_of(part) <= self.height)


_SHEET: ContextVar[Sheet] = ContextVar("sheet", default=Sheet())  # noqa: B039 (it is frozen)
sheet = _SHEET.get


@contextmanager
def using(chosen: Sheet) -> Iterator[None]:
    """Like a matplotlib style, a sheet holds for all that is drawn meanwhile."""
    token = _SHEET.set(chosen)
    try:
        yield
    finally:
        _SHEET.reset(token)


def chunks(items: Iterable[T], fits: Callable[[list[T]], bool]) -> list[list[T]]:
    done: list[list[T]] = []
    for item in items:
        if done and fits([*done[-1], item]):
            done[-1].append(item)
        else:
            done.append([item])
    return done


def even_chunks(items: Sequence[T], fits: Callable[[list[T]], bool]) -> list[list[T]]:
    """As few as `chunks` makes, but of equal length if those fit too."""
    greedy = chunks(items, fits)
    ends = [math.ceil(len(items) * (k + 1) / len(greedy)) for k in range(len(greedy))]
    even = [list(items[start:end]) for start, end in pairwise([0, *ends])]
    return even if all(map(fits, even)) else greedy


def short_names(entries: Sequence[Entry]) -> dict[str, str]:
    """For labels too long to show, distinct names that keep what differs within the family."""
    families: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        families[entry.family].append(entry.label)
    names, half = {}, _LONGEST_NAME // 2
    for labels in families.values():
        common = set.intersection(*(set(label.split()) for label in labels)) if len(labels) > 1 else set()
        for label in (label for label in labels if len(label) > _LONGEST_NAME):
            first, *others = label.split()
            name = re.sub(r"( …)+", " …", " ".join([first, *("…" if w in common else w for w in others)]))
            if len(name) > _LONGEST_NAME or name in names.values():
                name = f"{name[:half]}…{name[half:][-half:]} #{len(names) + 1}"
            names[label] = name
    return {label: uninterpreted(name) for label, name in names.items()}


@lru_cache(maxsize=4096)
def ems(marked_up: str) -> float:
    """A generous guess at the width, since the font is not known."""
    shown = MATHEMATICS.sub(lambda formula: _drawn(formula[0]), marked_up)
    return sum(_EMS.get(c, 1.0 if not c.isascii() else 0.8 if c.isupper() else 0.63) for c in shown)


def words_of(marked_up: str, room: float) -> list[str]:
    """With their spaces. A word that is wider than `room` ems is divided at its hyphens, and then anywhere."""
    words = [marked_up]
    for pattern in _WORD, _HYPHENATED:
        words = [part for word in words for part in (pattern.findall(word) if _over(word, room) else [word])]
    return [part for w in words for part in (_joined(_SYMBOL.findall(w), room) if _over(w, room) else [w])]


def _over(text: str, room: float) -> bool:
    return ems(text.rstrip()) > room


def lines_of(marked_up: str, room: float) -> list[str]:
    return [line.rstrip() for line in _joined(words_of(marked_up, room), room)] or [""]


def _joined(pieces: list[str], room: float) -> list[str]:
    return list(map("".join, chunks(pieces, lambda part: not _over("".join(part), room))))


def _drawn(formula: str) -> str:
    return re.sub("[${}^_]", "", re.sub(r"\\[a-zA-Z]+", "w", formula))


def uninterpreted(text: str) -> str:
    """As `marked_up` text that holds no mathematics."""
    return text.replace("$", r"\$")
