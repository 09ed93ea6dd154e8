"""The paper's grid of 13,680 calls against a loopback server: time, traces, cache savings and the estimate."""

import argparse
import json
import re
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import tomli_w

from tests.model_server import ModelServer, count_tokens, varied_reply

LATENCY = 0.2
USUAL_LATENCY, CACHE_LIFETIME = 5.0, 300.0
"""The server's cache lasts as many of its own calls as five minutes do of calls that take five seconds."""
TOKENIZERS = {
    "vendor": count_tokens,
    "digits": lambda text: len(re.findall(r" ?[A-Za-z]{1,5}|.|\n", text)),
    "characters": lambda text: len(text) // 4,
}
REASONING = "The latest offspring rarely improve on their parent, and the gains have become small. " * 15


def platform(folder: Path, *arguments: str) -> dict:
    command = [str(Path(sys.executable).with_name("platform")), "study", "run", "grid.toml", "--json", *arguments]
    return json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)


def traces(folder: Path) -> list[int]:
    """Each trace's number of calls."""
    with closing(sqlite3.connect(folder / "mlruns" / "mlflow.db")) as database:
        query = "SELECT count(*) FROM spans WHERE parent_span_id IS NOT NULL GROUP BY trace_id"
        return [count for (count,) in database.execute(query)]


def measure(vendor: str, tokenizer: str, repetitions: int, folder: Path) -> None:
    def reply(request: object) -> str:
        return varied_reply(request).replace("Reasoning: ", f"Reasoning: {REASONING}")

    lifetime = CACHE_LIFETIME * LATENCY / USUAL_LATENCY
    with ModelServer(reply, LATENCY, cache_seconds=lifetime, tokenizer=TOKENIZERS[tokenizer]) as server:
        tables = {
            "budget": 1000,
            "repetitions": repetitions,
            "max_cost_usd": 20,
            "problems": {"dimensions": [2, 5, 30]},
        }
        tables["controllers"] = {"model": server.controller(vendor, concurrency=64)}
        (folder / "grid.toml").write_text(tomli_w.dumps(tables))
        guessed = platform(folder, "--dry-run")["cost_usd"]
        piloted = platform(folder, "--pilot")["estimate"]["cost_usd"]
        server.bill = server.uncached_bill = 0.0
        server.requests.clear()
        server.answered.clear()

        began, cpu = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        (model,) = platform(folder)["controllers"]
        seconds, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
        calling = server.requests[-1].time - server.requests[0].time
    cpu_seconds = used.ru_utime + used.ru_stime - cpu.ru_utime - cpu.ru_stime
    print(f"{vendor}, {tokenizer} tokenizer: {model['calls']:,} calls, {len(server.requests):,} requests")
    print(
        f"  run and published in {seconds:.0f} s (target: under 120; one call at a time: {1368 * repetitions * LATENCY:,.0f})"
    )
    print(f"  {calling:.0f} s of calls, {cpu_seconds:.0f} CPU-s, {used.ru_maxrss / 1000:.0f} MB")
    print(f"  whole traces: {traces(folder).count(19)} (target: {72 * repetitions})")
    share = server.bill / server.uncached_bill
    print(f"  bill: ${server.bill:.4f}, {share:.1%} of the uncached ${server.uncached_bill:.2f} (target: 40%)")
    print(f"  recorded cost minus the bill: ${model['cost_usd'] - server.bill:.9f} (target: 0)")
    for name, estimate in ("before a pilot", guessed), ("after a pilot", piloted):
        print(f"  estimate {name}: ${estimate:.2f}, {estimate / server.bill - 1:+.1%} (target: within 25%)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vendors", nargs="*", default=["anthropic", "openai"])
    parser.add_argument("--tokenizer", choices=TOKENIZERS, default="vendor", help="how the server counts")
    parser.add_argument("--repetitions", type=int, default=10, help="the targets are for 10")
    arguments = parser.parse_args()
    for vendor in arguments.vendors:
        with tempfile.TemporaryDirectory() as folder:
            measure(vendor, arguments.tokenizer, arguments.repetitions, Path(folder))
