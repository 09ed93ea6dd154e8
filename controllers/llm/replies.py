"""Reading a decision from a model's text. Each reader returns None rather than guess between readings."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeVar

Reading = TypeVar("Reading")

_LONGEST_ANSWER = 20_000
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_DECIMAL = r"(?:0,\d+|\d+\.\d+|\d+|\.\d+)(?:e[-+]?\d+)?"
_NUMBER = rf"(?<![\w.,^/])[-+]?(?:(?:{_DECIMAL} ?[x×] ?)?10 ?\^ ?\(?[-+]?\d+\)?|{_DECIMAL}(?: ?/ ?{_DECIMAL})?)"
_WHOLE_NUMBER = rf"{_NUMBER}(?![\w^]|[.,]\d| ?%| ?[x×/] ?[\d(]| (?:times|percent)\b)"
_STEP = r"(?:step[ -]?size|sigma|σ)"
_CHOSEN = r"(?:recommended|suggested|proposed|revised|final|new|next)"
_SECOND_THOUGHT = r"\b(?:actually|wait|second thoughts?|on reflection|correction|scratch that|reconsider\w*)\b"
_NOT_A_VALUE = (
    r"\b(?:not|never|no|by|than|below|above|under|over|half|twice|double|halve|times|factor|between|least|most"
    r"|range|anywhere|either|if|unless|avoid)\b|n't\b|[<>≤≥]"
)


def read_step(reply: str) -> float | None:
    """A step size, which may be out of range or infinite."""
    text = _tidy(reply)
    labels = rf"{_CHOSEN} {_STEP}|(?:^|[{{,] ?)(?:{_STEP}|recommendation)|answer"
    return _read(text, rf"(?:{labels})(?: \([^()\n]{{1,30}}\))?", _step_in, _step_in_prose)


def read_direction(reply: str) -> int | None:
    """1 for a larger step, -1 for a smaller one."""
    return _read(_tidy(reply), rf"{_CHOSEN} {_STEP}|answer|recommendation", _direction_in, _direction_in)


def read_weights(reply: str, names: Sequence[str]) -> list[float] | None:
    """The operators' shares, from one name or from names with weights."""
    subject = r"(?:operators?|strategy|weights|mix)"
    labels = rf"{_CHOSEN} {subject}|(?:^|[{{,] ?){subject}|answer|recommendation"

    def weights_in(text: str) -> list[float] | None:
        return _weights_in(text, names)

    return _read(_tidy(reply), labels, weights_in, weights_in, whole_paragraph=True)


def _read(
    text: str,
    labels: str,
    in_answer: Callable[[str], Reading | None],
    in_prose: Callable[[str], Reading | None],
    whole_paragraph: bool = False,
) -> Reading | None:
    """The last labelled answer counts, unless a second thought follows it. Without a label, read the prose."""
    found = re.finditer(rf"(?:{labels}) ?(?:[:=]|[-–—] |$)\s*(?!\s*<)", text, re.MULTILINE)
    rest = text[max((match.end() for match in found), default=0) :]
    first, *afterthoughts = re.split(_SECOND_THOUGHT, rest)
    if len(rest) == len(text):
        reading = in_prose(first)
    else:
        lines = re.match(r".*(?:\n(?:[-•|{}] ?.*|\S+ ?[:=] ?[\d.].*))*" if whole_paragraph else ".*", first)
        reading = in_answer(lines[0] if lines else "")
    for thought in afterthoughts:
        revised = in_prose(thought.lstrip(",.:;!-–— \n"))
        # A thought that cannot be read, but names something else, casts doubt on the answer before it.
        if revised is not None or (in_answer(thought) != reading and re.search(r"\d|crease", thought)):
            reading = revised
    return reading


def _tidy(reply: str) -> str:
    """Lower case, without a model's private thinking, Markdown, LaTeX or quotes."""
    text = reply.lower().rpartition("</think>")[2].partition("<think>")[0][-_LONGEST_ANSWER:]
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺]+", lambda power: "^" + power[0].translate(_SUPERSCRIPTS), text)
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("‑", "-").replace("’", "'")
    text = re.sub(r"\\times|\\cdot|·|(?<=\d) ?\* ?(?=\d)", "×", text)
    text = re.sub(r"\\frac\{([\d.]+)\}\{([\d.]+)\}", r"\1/\2", text)
    text = re.sub(r"(?:\\[a-z]+|(?<=\^))\{([^{}]*)\}", r"\1", text)
    text = re.sub(
        r"~~.*?~~|```[a-z]*|\\[()\[\]]|</?(?:b|strong|em|code)>|[*`$#\"“”\\]|^ ?> ", "", text, flags=re.M
    )
    text = re.sub(rf"<({_NUMBER})>", r"\1", text).replace("->", "→").replace("=>", "→")
    return re.sub(r" ?\n ?", "\n", re.sub(r"[^\S\n]+", " ", text.replace("_", " "))).strip()


def _step_in(answer: str) -> float | None:
    """The one value in the first sentence, leaving aside what it is said to replace and why."""
    sentence = re.split(r"(?<!approx)[.!](?: |$)|;", answer)[0]
    if re.search(rf"(?:\bor|\band|\bmaybe|\bperhaps),? (?:[a-z]+ ){{0,2}}{_NUMBER}", sentence):
        return None
    if re.search(rf"[.!;] (?:or|alternatively)\b.*{_NUMBER}", answer):
        return None
    sentence = re.sub(rf"^{_NUMBER} ?→|\b(?:instead of|rather than|, not) {_NUMBER}", "", sentence)
    if not re.search(r"\b(?:range|anywhere|between)\b.*\d.* to ", sentence):
        sentence = re.sub(rf"\bfrom (?:the current )?{_NUMBER}", "", sentence)
    opening = re.match(rf"[-•~≈\[( ]*?({_WHOLE_NUMBER})(?:$|[\])}}]$|,? ?\(|,? (?!to \d)[-–—]? ?[a-z])", sentence)
    if opening:
        return _value(opening[1])
    sentence = re.split(r"\b(?:because|since|which|so that)\b| \((?=[a-z])", sentence)[0]
    values = re.findall(_WHOLE_NUMBER, sentence)
    if re.search(_NOT_A_VALUE, sentence) or re.search(r"\d", re.sub(_WHOLE_NUMBER, "", sentence)):
        return None
    return _only([_value(value) for value in values])


def _step_in_prose(text: str) -> float | None:
    """A bare number, or sentences that all advise the same one."""
    if re.fullmatch(rf"(?:{_STEP} ?)?{_WHOLE_NUMBER}\.?", text.strip()):
        return _step_in(text.strip())
    advice = (
        rf"\b(?:i(?:'d| would)? (?:recommend|suggest|propose)|{_CHOSEN} {_STEP} (?:is|should be|would be)"
        rf"|{_STEP} should be|(?:set|change|reduce|lower|decrease|increase|raise|keep) (?:it|the {_STEP})"
        rf"|use|go with|make (?:it|that))\b|{_WHOLE_NUMBER} (?:is|would be) (?:better|best)"
    )
    readings = []
    for sentence in re.split(r"(?<=[.!?]) |\n", text):
        if (cue := re.search(advice, sentence)) and re.search(r"\d", sentence[cue.start() :]):
            hedged = re.search(r"\b(?:not|never|if|unless|either)\b|n't\b", sentence[: cue.start()])
            readings.append(None if hedged else _step_in(sentence[cue.start() :]))
    return _only(readings)


def _value(number: str) -> float | None:
    number = re.sub(r"[ ()]", "", number).replace(",", ".")
    if "^" in number:
        scale, _, exponent = number.rpartition("10^")
        mantissa = scale.rstrip("x×")
        value = float(mantissa if mantissa.strip("+-") else f"{mantissa}1") * float(f"1e{exponent}")
    else:
        numerator, _, denominator = number.partition("/")
        value = float(numerator) / (float(denominator or 1) or math.nan)
    return None if math.isnan(value) else float(f"{value:.15g}")


def _direction_in(text: str) -> int | None:
    if re.search(r"\b(?:not|never|no)\b|n't\b", text):
        return None
    return _only([1 if word == "in" else -1 for word in re.findall(r"\b(in|de)crease", text)])


def _weights_in(text: str, names: Sequence[str]) -> list[float] | None:
    known = [name.lower() for name in names]
    spellings = "|".join(re.escape(name).replace(r"\-", "[- ]") for name in sorted(known, key=len, reverse=True))
    name = rf"(?<![\w'-])({spellings})(?!\w|-[a-z])"
    weight = r"(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?:/\d+)?) ?%?"
    remarks_aside = re.sub(r"\([a-z][^()]*\)", "", text)
    mentioned = [found.replace(" ", "-") for found in re.findall(name, remarks_aside)]
    pairs = re.findall(rf"{name} ?[:=(|] ?{weight}(?![\w%])(?! (?!and\b)[a-z])", remarks_aside)
    pairs = pairs or [pair[::-1] for pair in re.findall(rf"(?<![\w/]){weight} (?:of )?{name}", remarks_aside)]
    shares = {found.replace(" ", "-"): _value(share) for found, share in pairs}
    if not shares or len(set(mentioned)) == 1:
        doubtful = re.search(r"\b(?:not|never|avoid|except|but)\b|n't\b", remarks_aside)
        shares = {} if doubtful or _only(mentioned) is None else {mentioned[0]: shares.get(mentioned[0], 1.0)}
    elif len(shares) != len(mentioned):
        return None
    weights = [-1.0 if (share := shares.get(name, 0.0)) is None else share for name in known]
    if min(weights) < 0 or not 0 < sum(weights) < math.inf:
        return None
    return [weight / sum(weights) for weight in weights]


def _only(readings: Sequence[Reading | None]) -> Reading | None:
    return readings[0] if len(set(readings)) == 1 else None
