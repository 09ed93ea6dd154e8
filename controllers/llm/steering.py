"""Runs steered by a model: every period it is shown the run so far, and its reply turns the knobs."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ...platform.calls import Conversation, Decision
from ...platform.controller import Context
from .history import Offspring, Period, as_shown
from .question import Question


class ModelSteering:
    def __init__(self, questions: Sequence[Question], context: Context) -> None:
        self._context = context
        self._runs = list(map(_Run, questions, context.conversations, context.streams.generators("aliases")))
        self._read = context.signals() if any(question.signals for question in questions) else None
        self._draws = context.streams.uniform("selection", 1)
        self._choice = np.zeros((len(questions), len(context.arena.knobs)))

    def choose(self, evaluation: int) -> np.ndarray:
        # Asking here, and not in `observe`, spares the call after a run's last evaluation.
        context, draws = self._context, next(self._draws)
        for row, run in enumerate(self._runs):
            if context.live[row] and context.deciding[row]:
                if run.due:
                    read = self._read
                    run.consult(evaluation - 1, {name: read(name).item(row) for name in run.signals if read})
                self._choice[row] = run.dial.choose(draws.item(row))
        return self._choice

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        context = self._context
        for row, (run, choice) in enumerate(zip(self._runs, context.applied().tolist(), strict=True)):
            points = None
            if run.shows_points:
                parents, children = context.genotypes()
                points = parents[row].tolist(), children[row].tolist()
            run.offspring.append(Offspring(run.dial.seen(choice), parent.item(row), child.item(row), points))
            run.due |= evaluation % run.period == 0


class _Run:
    def __init__(self, question: Question, conversation: Conversation, rng: np.random.Generator) -> None:
        self.period, self.dial = question.period, question.dial(rng)
        self.signals = question.signals
        self.shows_points = question.view.shows_points
        self.offspring: list[Offspring] = []
        self.due = False
        """A period has ended. Where a generation is decided at once, the call waits for the next to begin."""
        self._conversation, self._view, self._prompter = conversation, question.view, question.prompter()
        self._best = math.inf

    def consult(self, evaluations: int, signals: Mapping[str, float]) -> None:
        offspring, self.offspring, self.due = self.offspring, [], False
        self._best = min(self._best, *(min(o.parent, o.child) for o in offspring))
        number = len(self._conversation.calls) + 1
        period = Period(number, evaluations, offspring, self._best, self._view)
        period.signals = as_shown(signals, self._view.blind)
        self._prompter.add(period)

        def follow(reply: str) -> Decision | None:
            period.reply = reply
            return self.dial.follow(reply)

        self._conversation.ask(self._prompter.prompt(self.dial.shown()), follow, evaluations)
        if self._conversation.cut_at:
            self._prompter.fit_within(self._conversation.cut_at)
