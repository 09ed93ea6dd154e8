import multiprocessing
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from evosteer.controllers.llm.client.errors import NotJournaledError
from evosteer.controllers.llm.client.model import Model
from evosteer.platform.calls import Decision, Prompt
from evosteer.platform.errors import CapReachedError
from evosteer.studies.execution.preparations.base import PlannedCalls
from evosteer.studies.execution.spending.estimate import estimate_planned
from evosteer.studies.execution.starting import open_resources
from evosteer.studies.execution.workers import Workers
from evosteer.studies.progress import Progress
from evosteer.studies.results.results import Results
from evosteer.tracking.journal import StoreJournal
from evosteer.tracking.store import Store
from testbed.model_server import Answer, varied_reply
from tests.studies.models.support import calls_of, model_study, spent
from tests.support import PLATFORM, assert_same_tables, plan_of, run, wait_until, write_study

# The command, but it says when it has stopped sending calls, and then waits for replies however long they take.
PATIENT_COMMAND = """
from pathlib import Path
from evosteer.studies.cli.main import main
from evosteer.studies.execution.models import running

stop = running.ModelRunner.stop
running.ModelRunner.stop = lambda runner: (stop(runner), Path("stopped").touch())
running._GRACE_SECONDS = 3600
main()
"""


def run_and_exit(tables):
    failure = run(tables).failure
    sys.exit(failure.exit_status if failure else 0)


def test_a_longer_budget_pays_only_for_the_new_calls(server):
    controller = server.controller()
    run(model_study(controller))
    run(model_study(controller, budget=220))
    assert len(server.requests) == 4 * 4
    relabelled = {"other": controller | {"concurrency": 2, "price": {"input": 9, "output": 9}}}
    assert run(model_study(controller, name="another", budget=170, controllers=relabelled)).runs_computed == 4
    assert len(server.requests) == 4 * 4


def test_one_prompt_in_five_repetitions_is_five_samples_each_replayed_to_its_own_run(server, monkeypatch):
    server.reply = lambda request: f"0.{request.number + 1}"
    monkeypatch.setenv("TEST_KEY", "a-key-for-the-test")
    problems = {"functions": 1, "dimensions": 2}
    controller = server.controller(blind=True, api_key_env="TEST_KEY")
    tables = model_study(controller, budget=100, repetitions=5, problems=problems)
    first = run(tables)
    assert list(Counter(request.text for request in server.requests).values()) == [5]
    assert calls_of(first)["decision"].nunique() == 5

    monkeypatch.delenv("TEST_KEY")
    shutil.copytree("mlruns/journal", "reviewer/journal")
    replayed = run(tables | {"max_cost_usd": 0}, "reviewer", offline=True)
    assert replayed.runs_computed == len(server.requests) == 5
    assert_same_tables(first.results, replayed.results)
    assert_frame_equal(calls_of(first), calls_of(replayed))


def test_offline_says_what_is_missing_and_replays_the_rest(server):
    run(model_study(server.controller(), repetitions=1))
    shutil.rmtree("mlruns/records")
    outcome = run(model_study(server.controller()), offline=True)
    assert isinstance(outcome.failure, NotJournaledError)
    assert (outcome.runs_computed, len(server.requests)) == (2, 4)


def test_twins_share_their_calls(server):
    run(model_study(None, controllers={"a": server.controller(), "b": server.controller(concurrency=2)}))
    assert len(server.requests) == 8


def test_a_finished_study_imports_no_sdk(server):
    tables = model_study(server.controller())
    run(tables)
    code = f"import sys; from tests.support import run; assert not run({tables}).failure; print(*sys.modules)"
    root = str(Path(__file__).parents[3])
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, {root!r}); {code}"], capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert not {b"anthropic", b"openai", b"genai_prices", b"xllamacpp"} & set(done.stdout.split())


def interrupt_four_calls(server, program):
    """Press Ctrl-C once requests 4 to 7 are in flight, and then finish the study."""
    tables = model_study(server.controller("openai", concurrency=4), budget=300)
    command = [*program, "study", "run", write_study(tables), "--no-report"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: len(server.requests) == 8)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert run(tables).failure is None


@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_hung_calls(server):
    server.reply = lambda request: Answer(varied_reply(request), delay=3600 if 4 <= request.number < 8 else 0)
    interrupt_four_calls(server, [PLATFORM])
    assert len(server.requests) == 4 * 5 + 4


@pytest.mark.slow
def test_ctrl_c_keeps_the_replies_that_arrive_while_it_stops(server):
    def reply(request):
        if request.number >= 4:
            wait_until(Path("stopped").exists)
        return varied_reply(request)

    server.reply = reply
    interrupt_four_calls(server, [sys.executable, "-c", PATIENT_COMMAND])
    assert len(server.requests) == 4 * 5


@pytest.mark.slow
def test_twenty_kills_change_nothing_repeat_only_calls_in_flight_and_never_pass_the_cap(server):
    concurrency, luck = 4, random.Random(0)
    controller = server.controller("openai", concurrency=concurrency, max_tokens=30, cache=False)
    tables = model_study(controller, budget=500, repetitions=12)
    unbroken = run(tables, "unbroken")
    needed, server.bill = len(server.requests), 0.0
    server.requests.clear()
    forks = multiprocessing.get_context("forkserver")  # so that the imports are paid for once
    forks.set_forkserver_preload(["evosteer.studies.pipeline", "genai_prices.data", "openai", "pytest"])
    cap, endings = 0.012, Counter()
    process, fatal_call = None, 0

    def reply(request):
        if request.number >= fatal_call and process and process.pid:
            process.kill()
        return varied_reply(request)

    server.reply = reply
    while endings[-signal.SIGKILL] < 20:
        fatal_call = len(server.requests) + luck.randint(0, 8)
        process = forks.Process(target=run_and_exit, args=[tables | {"max_cost_usd": cap}])
        process.start()
        process.join()
        endings[process.exitcode] += 1
        assert process.exitcode in (-signal.SIGKILL, 3)
        wait_until(lambda: not server.in_flight)
        assert server.bill - 1e-12 <= spent().usd <= cap
        cap += 0.012 if process.exitcode == 3 else 0
    server.reply = varied_reply
    assert endings[3] > 0, "the cap never came into play"
    in_flight = sum(bool(charge.request) for charge in StoreJournal(Store("mlruns"), "small").charges().values())

    assert run(tables).failure is None
    assert 0 < len(server.requests) - needed <= in_flight <= 20 * concurrency
    assert_same_tables(unbroken.results, Results.load(Store("mlruns"), "small"))
    print(f"{needed} calls, {len(server.requests) - needed} repeated, {in_flight} in flight, {endings[3]} stops")


def test_calls_outside_any_run_are_estimated_capped_and_replayed(server):
    llm = Model.from_table({name: value for name, value in server.controller().items() if name != "type"})
    planned = PlannedCalls(llm, "a-key", [Prompt.of("Write a rule."), Prompt.of("And another.")])
    second = planned._replace(key="another")

    def converse(planned, offline=False):
        plan = plan_of(model_study(server.controller(), max_calls=3))
        with open_resources(plan, Store("mlruns"), Workers(1), offline, Progress(quiet=True)) as resources:
            conversation = resources.models.conversation(llm, planned.key)
            return [conversation.ask(prompt, Decision) for prompt in planned.prompts]

    assert converse(planned) == converse(planned, offline=True)
    with pytest.raises(CapReachedError):
        converse(second)
    journal = StoreJournal(Store("mlruns"), "small")
    assert [estimate_planned(each, journal).calls for each in (planned, second)] == [0, 1]
    assert len(server.requests) == spent().calls == 3
