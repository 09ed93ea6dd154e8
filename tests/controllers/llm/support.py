"""Model runs with a stand-in for the server, for tests of prompts and decisions."""

from dataclasses import replace

from evosteer.controllers.llm.steering import ModelSteering
from evosteer.platform.journal import Reply
from evosteer.platform.loop import record_batch
from tests.support import runs_of, study


def steered(run, answer):
    """The run's record, when `answer(prompt)` gives each reply's text."""
    started = []

    def ask(number, prompt):
        return Reply(answer(prompt), "complete", 0, 0, 0, 0, "stand-in")

    def steer(context):
        started.append(ModelSteering(run.setting.controller, context, ask))
        return started[0]

    return replace(record_batch([run], steer)[0], calls=started[0].calls)


def model_runs(tables=(), **parameters):
    controller = {"model": "openai:any", **parameters}
    return runs_of(study(**{"controllers": {"llm": controller}, **dict(tables)}))


def model_record(reply="Recommended step size: 0.05", tables=(), **parameters):
    return steered(model_runs(tables, **parameters)[0], lambda prompt: reply)


def questions(record):
    return [call.messages[-1]["content"] for call in record.calls]
