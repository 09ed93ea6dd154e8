"""Replies that no model gave, for trying users' code at no cost."""

from collections.abc import Callable, Sequence

from ...platform.calls import Prompt
from ...platform.journal import Reply
from .client.conversation import Source


class MadeUpReplies(Source):
    """The `texts` in turn. `hear` is told each prompt."""

    def __init__(self, texts: Sequence[str], hear: Callable[[Prompt], None] = lambda prompt: None) -> None:
        self._texts, self._hear = texts, hear

    def reply(self, number: int, prompt: Prompt) -> Reply:
        self._hear(prompt)
        return Reply(self._texts[number % len(self._texts)], "complete", 0, 0, 0, 0, "")
