"""Having a model write an `llm-rule`: rounds of proposals, a race between them, and one for the constants."""

import ast
import dataclasses
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from ....controllers.formula.constants import constants_space
from ....controllers.formula.controller import check_unsteered, checked_rule
from ....controllers.formula.proposal import Proposal
from ....controllers.formula.syntax import IDLE, parse
from ....controllers.formula.writing import prompt_for, rule_in
from ....controllers.formula.written import LlmRule, template
from ....platform.calls import Conversation, Decision, Prompt
from ....platform.digests import digest
from ....platform.errors import EvosteerError, InputError
from ...design.contestants import Contestant
from ...design.plan import Plan
from ...design.race_plan import RacePlan, most_race_runs, plan_race, plan_selection
from ...design.rule_checks import as_contestant, unsteered_knobs
from ...tuning.summary import Race, Tuned
from ..resources import Resources
from .base import PlannedCalls, Score
from .kept_scores import KeptScores
from .race import RacePreparation
from .rule_search import RuleSearch

VERSION = 1
"""Raise it whenever the result would change for the same replies."""
_USUAL_RULE = "\n".join(["value = clip(0.5 * value + normal(0.25, 0.1), 0, 1)"] * 8)
_UNFINISHED = {"truncated": "the reply was too long; be briefer", "refused": "the model refused"}


class RuleWriting(RuleSearch):
    def __init__(self, plan: Plan, contestant: Contestant) -> None:
        super().__init__(plan, contestant)
        writer = contestant.method
        assert isinstance(writer, LlmRule)
        self._writer, self._arena = writer, self.settings[0].arena
        self._calls_key = digest(["llm-rule", template(), self._problems, writer.recipe()])
        self.key = digest([VERSION, self._calls_key, writer.candidates, plan.spec.tuning.model_dump(mode="json")])
        self.doing = f"writing {self._label}"
        grid, ranges = most_race_runs(plan, writer.candidates)
        self.most_runs = self._blocks * (writer.candidates + 2) + grid + (ranges if writer.tune_constants else 0)

    @property
    def journal_keys(self) -> list[str]:
        return [self._calls_key]

    @property
    def planned_calls(self) -> Sequence[PlannedCalls]:
        scores, per_round = dict.fromkeys(self._plan.dimensions, 1.234), self._writer.per_round
        prompts = []
        for number in range(self._writer.candidates):
            scored = [Proposal(number=1, rule=_USUAL_RULE, scores=scores)] * (number - number % per_round)
            unscored = [Proposal(number=1, rule=_USUAL_RULE)] * (number % per_round)
            prompts.append(self._prompt(Proposal(number=0, scores=scores), scored + unscored))
        return [PlannedCalls(self._writer, self._calls_key, prompts)]

    @classmethod
    def surroundings(cls) -> AbstractContextManager[Any]:
        return RacePreparation.surroundings()

    def run(self, score: Score, resources: Resources) -> Tuned:
        writer, blocks = self._writer, self._training.blocks(self._blocks)
        kept = KeptScores(self.key, score, resources)
        conversation = resources.models.conversation(writer, self._calls_key)
        dimensions = np.array([block.dimension for block in blocks])

        def judge(unscored: Sequence[Proposal]) -> None:
            trials = [([proposal.rule], blocks) for proposal in unscored]
            for proposal, table in zip(unscored, self._tables(trials, kept.of), strict=True):
                proposal.scores = {d: table[dimensions == d].mean().item() for d in np.unique(dimensions).tolist()}

        idle, proposals = Proposal(number=0, rule=IDLE), list[Proposal]()
        with resources.progress.task(f"Writing rules for {self._label}", writer.candidates) as task:
            judge([idle])
            curve = [(0, idle.score)]
            for number in range(1, writer.candidates + 1):
                proposals.append(self._propose(conversation, idle, proposals))
                task.advance()
                usable = [proposal for proposal in proposals if not proposal.error]
                if usable and (number % writer.per_round == 0 or number == writer.candidates):
                    judge([proposal for proposal in usable if not proposal.scores])
                    curve.append((kept.runs, min(proposal.score for proposal in usable)))
                    task.update(note=f"best score {curve[-1][1]:.4g}")
        usable = [proposal for proposal in proposals if not proposal.error]
        if not usable:
            raise EvosteerError(
                f"none of the {len(proposals)} replies of {writer.model} held a usable rule; raise `candidates` "
                "to ask for more. "
                f"The last could not be used: {proposals[-1].error}"
            )

        winner, final, races = self._race(usable, score, resources)
        judge([final])
        runs = kept.runs + sum(race.runs for race in races)
        return self._keep(
            resources.store,
            method="written",
            rule=final.rule,
            runs=runs,
            curve=[*curve, (runs, final.score)],
            proposals=proposals,
            winner=winner.number,
            races=races,
            calls=[
                dataclasses.replace(c, reply=_whole(c.reply), model=_whole(c.model)) for c in conversation.calls
            ],
        )

    def _prompt(self, idle: Proposal, earlier: Sequence[Proposal]) -> Prompt:
        budgets = {dimension: setting.budget for dimension, setting in self._idle.items()}
        return prompt_for(self._writer, self._arena, budgets, idle, earlier)

    def _propose(self, conversation: Conversation, idle: Proposal, earlier: Sequence[Proposal]) -> Proposal:
        proposal = Proposal(number=len(earlier) + 1)

        def follow(reply: str) -> Decision | None:
            try:
                for setting in self.settings:
                    proposal.rule = checked_rule(rule_in(reply), setting.arena)
                check_unsteered(proposal.rule, unsteered_knobs(self._plan))
            except InputError as error:
                proposal.error = str(error).removeprefix("rule: ")
                return None
            for other in earlier:
                if not other.error and ast.dump(parse(other.rule)) == ast.dump(parse(proposal.rule)):
                    proposal.error = f"it repeats proposal {other.number}"
                    break
            return Decision(proposal.rule)

        call = conversation.ask(self._prompt(idle, earlier), follow)
        if call.fell_back and not proposal.error:
            proposal.error = _UNFINISHED[call.status]
        return proposal

    def _race(
        self, usable: Sequence[Proposal], score: Score, resources: Resources
    ) -> tuple[Proposal, Proposal, list[Race]]:
        """The winner, the same with its constants tuned, and the races that this took."""
        races, winner = list[Race](), usable[0]
        # The candidates' runs hold for as long as the contestant's own do.
        revisions = {(str(each.number), d): idle.revision for each in usable for d, idle in self._idle.items()}
        plan = self._plan.updated(revisions=revisions)

        def best_of(race: RacePlan) -> dict[str, Any]:
            preparation = RacePreparation(race)
            races.extend((preparation.recall(resources.store) or preparation.run(score, resources)).races)
            return races[-1].best

        if len(usable) > 1:
            race, numbers = plan_selection(plan, (as_contestant(str(each.number), each.rule) for each in usable))
            number = numbers[best_of(dataclasses.replace(race, label=f"{self._label}'s rules"))["controller"]]
            winner = next(proposal for proposal in usable if str(proposal.number) == number)
        rule = winner.rule
        if self._writer.tune_constants and constants_space(rule, self._arena):
            contestant = as_contestant(str(winner.number), rule)
            values = best_of(plan_race(plan, contestant, plan.dimensions, f"{self._label}'s constants"))
            rule = plan.setting(contestant, self._arena.dimension, values).controller.parameters()["rule"]
        return winner, Proposal(number=winner.number, rule=rule), races


def _whole(text: str) -> str:
    """A server's JSON may hold half of a surrogate pair, which the store's cannot."""
    return text.encode(errors="backslashreplace").decode()
