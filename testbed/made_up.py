"""Results with known answers."""

import dataclasses
from itertools import product

import numpy as np
import pandas as pd

from evosteer.controllers.llm.controller import Llm
from evosteer.platform.arena import Arena
from evosteer.platform.calls import STATUSES, Call
from evosteer.platform.knobs import RealKnob
from evosteer.platform.problems.base import SuiteFacts
from evosteer.studies.design.analysis_spec import AnalysisSpec
from evosteer.studies.results.manifest import Entry, Manifest
from evosteer.studies.results.results import Results
from evosteer.tracking.record_files import encode
from evosteer.tracking.store import Store


def with_log_errors(by_label, entries=(), best_classical=None, **analysis):
    """Results without trajectories, from each label's log errors by [function, dimension, repetition]."""
    functions, dimensions, repetitions = next(iter(by_label.values())).shape
    described = {label: {"type": "constant", "kind": "classical", "family": label} for label in by_label}
    for label, fields in dict(entries).items():
        described[label] |= fields
    manifest = Manifest.model_construct(
        name="made-up",
        budgets=dict.fromkeys([2, 5, 30][:dimensions], 1000),
        target=None,
        arenas={2: Arena("made-up", "", (RealKnob("F", 0.5, 0, 1),), 2, False, 1, 1)},
        problems=SuiteFacts(binary=False, own=False, function_names={}),
        repetitions=repetitions,
        functions=list(range(1, functions + 1)),
        instances=[1],
        entries=[Entry(label=label, keys={2: label}, **fields) for label, fields in described.items()],
        analysis=AnalysisSpec(**analysis),
        best_classical=best_classical,
    )
    grid = product(by_label, manifest.functions, manifest.dimensions, range(repetitions))
    runs = pd.DataFrame(grid, columns=["controller", "function", "dimension", "repetition"])
    log_error = np.concatenate([values.ravel() for values in by_label.values()])
    results = Results(Store("nowhere"), manifest)
    results.runs = runs.assign(
        instance=1,
        log_error=log_error,
        score=log_error,
        error=10**log_error,
        hit=np.nan,
        failures=0,
        evaluations=1000,
        budget=1000,
        **dict.fromkeys(["cost_usd", "calls", "fallbacks", *STATUSES, "input_tokens", "output_tokens"], 0),
    )
    return results


def equally_good(seed, controllers=4, functions=24):
    """Controllers that differ from function to function, alike in all dimensions, but not overall."""
    random = np.random.default_rng(seed)
    scale = random.lognormal(-0.5, 0.7, (functions, 1, 1))
    shapes = (functions, 1, 1), (functions, 3, 1), (functions, 3, 10)
    return with_log_errors(
        {
            f"c{k}": scale
            * sum(random.normal(0, size, shape) for size, shape in zip((1, 0.5, 1), shapes, strict=True))
            for k in range(controllers)
        }
    )


def as_model(results, label, statuses=("ok",), cost=0.001, text="Recommended step size: 0.1"):
    """The stored study, with one controller's runs recast as a model's: a call for each of the `statuses`."""
    entry, store = results.manifest.entry(label), results.store
    prompt = [{"role": "user", "content": text}]
    calls = [
        Call(
            10 * (k + 1),
            prompt,
            text,
            status,
            "0.1" if status == "ok" else None,
            90,
            0,
            0,
            9,
            cost,
            0,
            0,
            text[:60],
        )
        for k, status in enumerate(statuses)
    ]
    keys = {dimension: f"model{key}" for dimension, key in entry.keys.items()}
    for dimension, key in keys.items():
        store.add(
            key, encode([dataclasses.replace(run, calls=calls) for run in results.records(label, dimension)])
        )
    recast = {"kind": "model", "type": "llm", "traits": Llm.traits, "keys": keys}
    return with_entry(results, entry.model_copy(update=recast))


def with_entry(results, entry, **changes):
    entries = {each.label: each for each in (*results.manifest.entries, entry)}
    results.manifest.model_copy(update={"entries": list(entries.values()), **changes}).save(results.store)
    return Results.load(results.store, results.manifest.name)


def with_some_runs(results, label, keep):
    """The stored study, in which a controller has finished only the runs whose case passes `keep`."""
    entry = results.manifest.entry(label)
    keys = {dimension: f"some{key}" for dimension, key in entry.keys.items()}
    for dimension, key in keys.items():
        if kept := [run for run in results.records(label, dimension) if keep(run.case)]:
            results.store.add(key, encode(kept))
    return with_entry(results, entry.model_copy(update={"keys": keys}))
