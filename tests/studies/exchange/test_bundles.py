import dataclasses
import json
import os
import shutil
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evosteer.platform.errors import InputError
from evosteer.studies.cli.bundle import bundle as bundle_command
from evosteer.studies.cli.ranking import controllers_json
from evosteer.studies.design.planning import make_plan
from evosteer.studies.exchange import record_checks
from evosteer.studies.exchange.bundle_import import import_bundle
from evosteer.studies.exchange.bundles import write_bundle
from evosteer.studies.exchange.verifying import verify_bundle
from evosteer.studies.pipeline import Options, run_study
from evosteer.studies.progress import Progress
from evosteer.studies.results.results import Results
from evosteer.tracking.record_files import encode
from evosteer.tracking.store import Store
from testbed.model_server import ModelServer
from tests.support import plan_of, platform, run, study, write_study

RULE = """
import pathlib
from helper import STEP

pathlib.Path({witness!r}).touch()

class Rule:
    def choose(self):
        return STEP

    def observe(self, parent, child):
        pass
"""
LIKE_MACOS = """
import resource

def reject(*_):
    open("rejected", "w").close()
    raise ValueError("current limit exceeds maximum limit")

resource.setrlimit = reject
"""
TUNED = {"constant": {"tune": {"value": [0.001, 0.5]}}}


def bundled(tables=None):
    return write_bundle(run(tables or study()).results.store, "small")


def unpack(bundle):
    shutil.unpack_archive(bundle, "unpacked")
    return Results.load(Store("unpacked/store"), "small")


def repack():
    return shutil.make_archive("edited", "zip", "unpacked")


def edit(name, change):
    path = Path("unpacked", name)
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def replace_records(results, label, content):
    key = results.manifest.entry(label).keys[2]
    shutil.rmtree(results.store.root / "records" / key)
    results.store.add(key, content)


def forged(bundle):
    """The bundle with one run of `constant` made better, in a record file that is in itself sound."""
    results = unpack(bundle)
    first, *others = results.records("constant", 2)
    better = dataclasses.replace(first.trajectory, error=first.trajectory.error * 0.999)
    replace_records(results, "constant", encode([dataclasses.replace(first, trajectory=better), *others]))
    return repack()


def with_own_code():
    Path("code").mkdir()
    Path("code/rule.py").write_text(RULE.format(witness=str(Path("it-ran").resolve())))
    Path("code/helper.py").write_text("STEP = 0.3")
    return {"mine": {"type": f"{Path('code/rule.py').resolve()}:Rule"}}


@pytest.mark.slow
def test_a_study_with_models_is_recomputed_elsewhere_with_no_server_and_no_key(monkeypatch):
    monkeypatch.setenv("LAB_KEY", "a-key-that-must-stay-here")
    with ModelServer() as server:
        model = server.controller("openai", api_key_env="LAB_KEY", tune={"period": [30, 60]})
        tuning = {"first_test": 2, "max_blocks": 2}
        bundle = bundled(study(max_cost_usd=5, controllers={"luna": model, **TUNED}, tuning=tuning))
        sent = len(server.requests)
        with zipfile.ZipFile(bundle) as archive:
            assert not any(b"must-stay-here" in archive.read(member) for member in archive.namelist())
        shutil.rmtree("mlruns")
        verification = verify_bundle(bundle, jobs=1)
        assert verification.matches
        assert [(c.name, c.identical) for c in verification.controllers] == [("luna", 4), ("constant", 4)]

        unpack(bundle)
        shutil.rmtree("unpacked/store/journal")
        assert not verify_bundle(repack(), jobs=1).matches
        assert len(server.requests) == sent
    monkeypatch.delenv("LAB_KEY")
    assert "match: 8 runs recomputed" in platform("study", "verify", bundle).stdout
    assert not Path("mlruns").exists()


def test_verifying_recomputes_runs_and_races(capsys):
    bundle = forged(bundled(study(controllers=TUNED | {"one-fifth": {}})))
    verification = verify_bundle(bundle, jobs=1, progress=Progress())
    assert "Racing" in capsys.readouterr().err
    assert [(c.identical, c.different) for c in verification.controllers] == [(3, 1), (4, 0)]
    assert not verification.matches and not verification.faults

    edit("store/studies/small/study.json", lambda m: m["entries"][0]["tuned"]["best"]["2"].update(value=7))
    verification = verify_bundle(repack(), only=["constant"], jobs=1)
    assert verification.faults == [
        "constant: tuned values: {2: {'value': 7}} in the bundle, but {2: {'value': 0.5}} here"
    ]
    assert verification.not_recomputed == ["one-fifth"]


@pytest.mark.slow
def test_a_run_that_is_left_out_does_not_match():
    results = unpack(bundled())
    replace_records(results, "constant", encode(list(results.records("constant", 2))[1:]))
    done = platform("study", "verify", repack(), "--json", status=1)
    assert [c["missing"] for c in json.loads(done.stdout)["controllers"]] == [1, 0]


def test_code_is_bundled_as_it_ran_and_runs_only_when_asked():
    store = run(study(controllers=with_own_code())).results.store
    Path("code/helper.py").write_text("STEP = 0.9")
    Path("more/deep").mkdir(parents=True)
    for file in "data.txt", "more/deep/data.txt":
        Path(file).write_text("1 2 3")
    bundle = write_bundle(store, "small", include=[Path("data.txt"), Path("more")])
    shutil.rmtree("code")
    Path("it-ran").unlink()
    with zipfile.ZipFile(bundle) as archive:
        assert (
            tomllib.loads(archive.read("study/study.toml").decode())["controllers"]["mine"]["type"]
            == "code/rule.py:Rule"
        )
        assert archive.read("study/data.txt") == archive.read("study/more/deep/data.txt") == b"1 2 3"

    import_bundle(bundle, Store("other"))
    with pytest.raises(InputError, match=r"(?s)code 'code/rule.py:Rule'.*--run-code"):
        verify_bundle(bundle)
    assert not Path("it-ran").exists()
    assert verify_bundle(bundle, run_code=True, jobs=1).matches
    assert Path("it-ran").exists()


@pytest.mark.parametrize(
    "tables",
    [
        {"controllers": {"this:s": {}}},
        {"controllers": {"this:s": {"tune": {"type": ["constant"]}}}},
        {"controllers": {"constant": {"type": "this:s"}}},
        {"controllers": {"constant": {"vary": {"type": ["constant", "this:s"]}}}},
        {"controllers": {"llm": {"model": "local", "prompt": "mine.jinja"}}},
        {"controllers": {"llm": {"model": "local", "vary": {"prompt": ["log", "/private"]}}}},
        {"controllers": {"llm": {"model": "local", "tune": {"prompt": ["log", "mine.jinja"]}}}},
        {"controllers": {"llm": {"model": "LOCAL: ../private.gguf"}}},
        {"controllers": {"llm": {"model": "local:~/private.gguf"}}},
        {"algorithm": {"type": "this:s"}},
        {"references": {"cma": {"optimizer": "this:s"}}},
        {"problems": {"objective": "this:s", "bounds": [0, 1], "dimensions": [2]}},
    ],
)
def test_every_way_to_name_code_is_found(tables):
    with pytest.raises(InputError, match="--run-code"):
        make_plan(study(**tables), Path.cwd(), trusted=False)


def test_an_imported_bundle_is_a_study_that_no_other_takes_runs_from():
    bundle, ours = forged(bundled()), Results.load(Store("mlruns"), "small").runs
    with pytest.raises(InputError, match="has a study 'small' already"):
        import_bundle(bundle, Store("mlruns"))
    assert "'theirs'" in platform("study", "import", bundle, "--into", "theirs").stdout
    pd.testing.assert_frame_equal(Results.load(Store("mlruns"), "small").runs, ours)
    assert (Results.load(Store("mlruns"), "theirs").runs["error"] != ours["error"]).sum() == 1

    assert import_bundle(bundle, Store("new")) == "small"
    assert run(study(name="mine"), "new").runs_computed == 8


def test_an_imported_bundle_shows_the_same_ranking():
    ours = run(study(controllers={"constant": {"vary": {"value": [0.1, 0.2, 0.3, 0.4]}}})).results
    import_bundle(write_bundle(ours.store, "small"), Store("new"))
    assert controllers_json(Results.load(Store("new"), "small")) == controllers_json(ours)


@pytest.mark.slow
def test_the_templates_that_lost_a_race_are_bundled_too():
    for name in "ab":
        Path(f"{name}.jinja").write_text(f"{name}: the step is {{{{ current }}}}. Which next?")
    with ModelServer() as server:
        model = server.controller("self-hosted", tune={"prompt": ["a.jinja", "b.jinja"]})
        bundle = bundled(study(controllers={"llm": model}, tuning={"first_test": 2, "max_blocks": 2}))
    with pytest.raises(InputError, match=r"prompt template 'a\.jinja'"):
        verify_bundle(bundle)
    assert verify_bundle(bundle, run_code=True, jobs=1).matches


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("bundle.json", lambda b: b.update(format=b["format"] + 1), "upgrade evosteer"),
        ("bundle.json", lambda b: b.update(study="../../up"), "cannot start with a dot"),
        ("bundle.json", lambda b: b.pop("study"), "damaged"),
        ("store/studies/small/study.json", lambda m: m["entries"][0].update(keys={2: "../../.."}), "damaged"),
        ("store/studies/small/study.json", lambda m: m["entries"][0].update(label="\x1b[2J"), "damaged"),
        ("store/studies/small/study.json", lambda m: m.update(repetitions=10**12), "past the limit"),
    ],
)
def test_a_bad_description_is_refused(name, change, message):
    unpack(bundled())
    edit(name, change)
    with pytest.raises(InputError, match=message):
        import_bundle(repack(), Store("new"))
    assert not Path("new").exists()


def test_a_summary_must_agree_with_its_curve():
    results = unpack(bundled())
    table = pq.read_table(next(iter(results.store.files(results.manifest.entries[0].keys[2]))))
    table = table.set_column(table.column_names.index("error"), "error", pa.array([0.0] * 4))
    pq.write_table(table, "edited.parquet")
    replace_records(results, "constant", Path("edited.parquet").read_bytes())
    with pytest.raises(InputError, match="damaged, or was edited"):
        import_bundle(repack(), Store("new"))


@pytest.mark.slow
def test_a_small_record_cannot_fill_the_memory(monkeypatch):
    monkeypatch.setattr(record_checks, "_MEMORY", 500_000_000)
    results = unpack(bundled())
    table = pq.read_table(next(iter(results.store.files(results.manifest.entries[0].keys[2])))).slice(0, 1)
    padded = table.append_column("padding", pa.LargeListArray.from_arrays([0, 2_000_000], np.zeros(2_000_000)))
    with pq.ParquetWriter("large.parquet", padded.schema, compression="zstd") as writer:
        for _ in range(50):
            writer.write_table(padded)
    assert Path("large.parquet").stat().st_size < 1_000_000
    replace_records(results, "constant", Path("large.parquet").read_bytes())
    with pytest.raises(InputError, match=r"unpacks to more than|too large to read"):
        import_bundle(repack(), Store("new"))


@pytest.mark.parametrize("key", ["sk-ant-api03-" + "x1" * 20, "a-key-in-the-environment"])
def test_no_bundle_is_written_with_a_key_in_it(key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-in-the-environment")
    controllers = with_own_code()
    Path("code/helper.py").write_text(f"STEP = 0.3  # {key}")
    with pytest.raises(InputError, match=r"study/code/helper\.py would hold") as refusal:
        bundled(study(controllers=controllers))
    assert key not in str(refusal.value) and not list(Path().glob("*.zip"))


def test_what_cannot_be_bundled_is_explained():
    store = run(study(), only=["constant"]).results.store
    with pytest.raises(InputError, match=r"unfinished.*one-fifth"):
        write_bundle(store, "small")
    with pytest.raises(InputError, match=r"problems\.objective is a Python object"):
        bundled(study(problems={"objective": lambda x: x @ x, "bounds": (-1, 1), "dimensions": range(2, 3)}))
    with pytest.raises(InputError, match="exists, and is not a bundle"):
        write_bundle(store, "small", write_study(study()))


def test_the_race_for_best_classical_is_bundled():
    manifest = unpack(bundled(study(controllers=TUNED | {"one-fifth": {}}))).manifest
    races = {path.parent.name for path in Path("unpacked/store/races").glob("*/race.json")}
    assert races == {manifest.entry("constant").tuned.races[0].key, manifest.selection_race}


def test_a_bundle_holds_the_files_that_ran_whatever_became_of_them():
    controllers, template = with_own_code(), "The step is {{ current }}.\r\nWhich next?"
    Path("mine.jinja").write_bytes(template.encode())
    helper = Path("code/helper.py").read_bytes()
    with ModelServer() as server:
        plan = plan_of(
            study(controllers=controllers | {"llm": server.controller("self-hosted", prompt="mine.jinja")})
        )
        Path("mine.jinja").write_text("Edited.")
        shutil.rmtree("code")
        run_study(plan, Store("mlruns"), Options(1, report=False, publish=False), Progress(quiet=True))
    assert server.requests and all(".\nWhich next?" in request.text for request in server.requests)
    with zipfile.ZipFile(write_bundle(Store("mlruns"), "small")) as archive:
        assert (archive.read("study/mine.jinja"), archive.read("study/code/helper.py")) == (
            template.encode(),
            helper,
        )


@pytest.mark.slow
@pytest.mark.parametrize("unzipped_here", [False, True])
def test_no_process_imports_a_bundles_files(unzipped_here):
    marker = Path("it-ran").resolve()
    unpack(bundled(study(budget=2_000, repetitions=300)))  # enough to start workers
    for module in "random", "loky", "multiprocessing", "sitecustomize", "numpy":
        Path(f"unpacked/study/{module}.py").write_text(f"open({str(marker)!r}, 'w').close()")
    done = platform("study", "verify", repack(), "--jobs", 2, cwd="unpacked/study" if unzipped_here else None)
    assert "match" in done.stdout and not marker.exists()


def test_bundling_writes_nothing_to_the_store():
    store = run(study()).results.store
    Path("mlruns/lock").unlink(missing_ok=True)
    Path("mlruns/lock").mkdir()  # which not even root can open
    assert verify_bundle(write_bundle(store, "small"), jobs=1).matches


@pytest.mark.slow
def test_verify_works_where_the_system_rejects_a_cap_on_memory():
    """As macOS does. The cap is set in a worker, so every process gets the stand-in."""
    Path("macos").mkdir()
    Path("macos/sitecustomize.py").write_text(LIKE_MACOS)
    done = platform("study", "verify", bundled(), env=os.environ | {"PYTHONPATH": str(Path("macos").resolve())})
    assert "match: 8 runs recomputed" in done.stdout
    assert Path("rejected").exists()


def test_records_are_checked_where_memory_cannot_be_capped(monkeypatch):
    import resource

    def refuse(*_):
        raise ValueError("current limit exceeds maximum limit")

    results = run(study()).results
    monkeypatch.setattr(resource, "setrlimit", refuse)
    files = sorted(Path("mlruns").resolve().glob("records/*/*.parquet"))
    record_checks._check_all(files, results.manifest.knobs, 10**9)
    files[0].write_bytes(b"damaged")
    with pytest.raises(InputError, match="damaged"):
        record_checks._check_all(files, results.manifest.knobs, 10**9)


@pytest.mark.parametrize(("prompt", "needed"), [("log", False), ("mine.jinja", True)])
def test_bundling_says_whether_verifying_will_need_to_run_code(prompt, needed, capsys):
    Path("mine.jinja").write_text("The step is {{ current }}. Which next?")
    with ModelServer() as server:
        run(study(controllers={"llm": server.controller("self-hosted", prompt=prompt)}))
    bundle_command("small")
    assert ("--run-code" in capsys.readouterr().out) == needed


def test_an_included_folder_is_packed_without_hidden_files_and_keys(monkeypatch):
    run(study())
    monkeypatch.setenv("LAB_TOKEN", "made-up-for-a-test")
    private = {".env": "A=1", ".git/config": "", "password.txt": "", "notes.txt": "made-up-for-a-test"}
    for name, text in (private | {"data.txt": "1", "keys.csv": "2"}).items():
        Path("more", name).parent.mkdir(parents=True, exist_ok=True)
        Path("more", name).write_text(text)
    said = platform("study", "bundle", "small", "--include", "more", "--include", "more/keys.csv").stdout
    with zipfile.ZipFile("small.bundle.zip") as archive:
        assert {n for n in archive.namelist() if "more" in n} == {"study/more/data.txt", "study/more/keys.csv"}
    assert all(name in said for name in (".env", ".git", "password.txt", "notes.txt"))
    assert "keys.csv" not in said
