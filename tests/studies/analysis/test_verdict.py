import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evosteer.studies.analysis.factors import factor_effects
from evosteer.studies.analysis.price import _needs
from evosteer.studies.analysis.ranking import standings
from evosteer.studies.analysis.verdict import verdict
from testbed.made_up import as_model, equally_good, with_entry, with_log_errors, with_some_runs
from testbed.simulated import SHAPES, error_rates
from tests.support import run, study

ONEMAX = {
    "algorithm": {"type": "ea", "offspring": 5, "start": "zeros"},
    "problems": {"suite": "pbo", "functions": 1, "dimensions": 100},
}


def shifted(shifts, shape=(24, 1, 10), noise=0.1, **options):
    random = np.random.default_rng(0)
    return with_log_errors(
        {label: random.normal(shift, noise, shape) for label, shift in shifts.items()}, **options
    )


def overall(found):
    rows = found.contrasts[found.contrasts["dimension"].isna()]
    return {(row.first, row.second): row for row in rows.itertuples()}


@pytest.mark.parametrize("controllers", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_equally_good_controllers_seldom_get_a_winner(controllers):
    studies = 400 if controllers == 4 else 100
    verdicts = [verdict(equally_good(seed, controllers)) for seed in range(studies)]
    assert np.mean([found.winner is not None for found in verdicts]) <= 0.06
    assert np.mean([any(row.outcome == "better" for row in overall(v).values()) for v in verdicts]) <= 0.06


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_the_verdict_holds_its_levels(shape):
    """By chance, a third of the studies have no function that differs. With little noise, those are equivalent."""
    rates = error_rates(shape, studies=400, noise=0.3 if "by chance" in shape else 0.05)
    assert max(rates["false winners"], rates["false equivalent"]) <= 0.06
    assert rates["coverage"] >= 0.92


@pytest.mark.parametrize("seed", range(12))
def test_the_rank_the_test_the_interval_and_the_sentences_agree(seed):
    random = np.random.default_rng(seed)
    shape = random.choice([2, 8, 24]), 2, 7
    errors = {
        f"c{k}": random.normal(0.2 * k, 1, shape) + random.lognormal(0, 1, (shape[0], 1, 1)) for k in range(4)
    }
    results = with_log_errors(errors)
    results.runs = results.runs.iloc[seed % 3 * 4 :]  # unfinished, so that functions weigh unequally
    found, table = verdict(results), standings(results)
    rows = found.contrasts
    assert ((rows["p_holm"] < 0.05) == ((rows["low"] > 0) | (rows["high"] < 0))).all()
    assert ((rows["outcome"] == "better") == (rows["low"] > 0)).all()
    for (first, second), row in overall(found).items():
        assert row.effect == pytest.approx((table["mean_rank"][second] - table["mean_rank"][first]) / 3)
    assert len(re.findall(r"\.(?: |$)", " ".join(found.sentences))) == len(found.sentences) <= 4
    assert found.sentences[0].startswith(table.index[0])
    lead, low = map(float, re.search(r"lead of (\S+) points? \(95% interval (\S+)", str(found)).groups())
    assert lead >= 0
    assert (low > 0) == (found.winner is not None) == ("not established" not in str(found))


def test_the_advice_fits_the_cause_of_the_doubt():
    by_function = np.tile([1, -1], 12)[:, np.newaxis, np.newaxis]
    assert "add repetitions" in str(verdict(shifted({"a": 0, "b": 0}, noise=3)))
    assert "depends on the function" in str(verdict(shifted({"a": by_function, "b": 0})))
    in_a_crowd = shifted({f"c{k}": k for k in range(8)}, (1, 1, 6))  # clear, but not after 28 tests
    assert "new seed" in str(verdict(in_a_crowd))


def test_one_function_that_differs_rules_out_equivalence():
    one = np.array([1.2] + [0] * 23)[:, np.newaxis, np.newaxis]
    assert verdict(shifted({"a": 0, "b": one}, noise=0.01)).contrasts["outcome"].tolist() == ["inconclusive"]
    assert "within a factor of 1.26 in error on every function" in str(
        verdict(shifted({"a": 0, "b": 0}, noise=0.01))
    )


def test_showing_a_study_imports_nothing_heavy():
    run(study())
    code = "from evosteer.studies.cli import options, ranking; import sys; from pathlib import Path; "
    code += "ranking.print_results(options.load_results('small', Path('mlruns'))); "
    code += "assert not {'scipy.special', 'scipy.stats', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_one_fifth_beats_constant_in_30_dimensions():
    found = verdict(run(study(budget=1000, repetitions=10, problems={"dimensions": [30]})).results)
    assert found.winner == "one-fifth"
    assert str(found).startswith("one-fifth is best: its lead over constant is established.")
    assert "across 24 functions" in found.in_full


def test_each_outcome_with_its_size():
    asked = [("good", "bad"), ("bad", "twin"), ("good", "twin")]
    found = verdict(shifted({"good": 0, "twin": 0.01, "bad": 1}, noise=0.05, contrasts=asked))
    assert [overall(found)[pair].outcome for pair in asked] == ["better", "worse", "equivalent"]
    assert found.winner is None
    assert overall(found)["good", "bad"].gap == pytest.approx(1, abs=0.03)
    lead = overall(found)["good", "bad"]
    assert lead.effect == pytest.approx(0.5 + 0.556 / 2, abs=0.065)  # it wins 55.6% against its twin
    assert 0.05 < lead.effect - lead.low < 0.2
    said = (
        f"good is ahead of bad: it leads by {100 * lead.effect:.0f} points (95% interval {100 * lead.low:.0f} to"
    )
    assert found.sentences[2].startswith(said)
    assert overall(verdict(shifted({"a": 0, "b": 0}, noise=3))).popitem()[1].outcome == "inconclusive"


def test_a_difference_in_one_dimension_is_named():
    tilt = np.array([1, 0, -1])[:, np.newaxis]
    text = verdict(shifted({"a": tilt, "b": 0}, (24, 3, 5), contrasts=[("a", "b")])).in_full
    assert "In 2-D, a is behind b" in text
    assert "In 30-D, a is ahead of b" in text
    assert "In 5-D" not in text


def test_one_huge_gain_does_not_outweigh_many_losses():
    gaps = np.array([-50] + [0.3] * 23)[:, np.newaxis, np.newaxis]
    assert verdict(shifted({"a": gaps, "b": 0})).winner == "b"


def test_few_functions_limit_the_claim_and_few_runs_give_none():
    found = verdict(shifted({"a": 0, "b": 1}, (3, 1, 8)))
    assert found.winner == "a"
    assert "With only 3 functions, it holds for these problems alone" in found.in_full
    assert str(found).startswith("a is best on these problems")
    found = verdict(shifted({"a": 0, "b": 1}, (3, 2, 5)))
    assert found.winner is None
    assert "too little data" in found.sentences[0]
    assert set(found.contrasts["outcome"]) == {"inconclusive"}


def test_among_very_many_controllers_only_the_leader_is_tested():
    found = verdict(shifted({f"c{k}": k for k in range(31)}, (24, 1, 1)))
    assert (found.winner, len(found.contrasts)) == ("c0", 30)
    assert found.contrasts["p_holm"].min() == pytest.approx(465 * found.contrasts["p"].min())


def test_an_oracle_is_a_bound_and_no_rival():
    found = verdict(shifted({"oracle": -2, "a": 0, "b": 1}, entries={"oracle": {"kind": "oracle"}}))
    assert found.winner == "a"
    assert {pair: row.role for pair, row in overall(found).items()} == {
        ("a", "b"): "planned",
        ("oracle", "a"): "bound",
    }
    assert "oracle is a yardstick, not a rival" in found.in_full


def test_a_model_meets_the_baseline_chosen_in_training_its_controls_and_the_references():
    sighted = {"model": "m", "prompt": "log"}
    entries = {
        "llm": {"kind": "model", "parameters": {2: sighted}},
        "blind": {"kind": "model", "parameters": {2: sighted | {"blind": True}}},
        "decay": {"type": "decay"},
        "cma": {"kind": "reference"},
    }
    shifts = {"llm": 0, "blind": 1, "lucky": -1, "trained": -0.5, "decay": 1, "cma": -2}
    found = verdict(shifted(shifts, entries=entries, best_classical="trained"))
    roles = {pair[1]: row.role for pair, row in overall(found).items() if pair[0] == "llm"}
    assert roles == {"trained": "planned", "blind": "control", "decay": "control", "cma": "reference"}
    assert found.winner == "cma"
    other_plans = verdict(shifted(shifts, entries=entries, best_classical="trained", contrasts=[("llm", "blind")]))
    assert overall(other_plans)["llm", "trained"].role == "baseline"
    assert "The baseline is trained" in found.in_full
    assert found.sentences[2].startswith("llm is behind trained")


@settings(max_examples=5)
@given(st.permutations(range(4)))
def test_the_order_of_controllers_changes_nothing(order):
    errors = np.random.default_rng(0).integers(0, 3, (4, 8, 2, 3)).astype(float)
    errors[3] = errors[0]
    one, other = (with_log_errors({f"c{k}": errors[k] for k in each}) for each in (range(4), order))
    pd.testing.assert_frame_equal(standings(one), standings(other), check_exact=True)
    pd.testing.assert_frame_equal(verdict(one).contrasts, verdict(other).contrasts, check_exact=True)
    assert str(verdict(one)) == str(verdict(other))


def test_with_a_target_time_tells_controllers_apart():
    controllers = {"slow": {"type": "uniform", "arms": ["1-bit", "5-bit"], "weights": [1, 3]}}
    controllers |= {"fast": {"type": "constant", "value": "1-bit"}}
    results = run(study(**ONEMAX, budget=100_000, target=0, repetitions=12, controllers=controllers)).results
    found, hits = verdict(results), results.runs.astype({"hit": float}).groupby("controller")["hit"]
    assert found.winner == "fast"
    logs = hits.apply(lambda hit: np.log10(hit).mean())
    assert overall(found)["fast", "slow"].gap == pytest.approx(logs["slow"] - logs["fast"])
    assert found.evidence.scale == "evaluations"
    assert standings(results)["ert"].to_dict() == pytest.approx(hits.mean().to_dict())


def test_with_under_half_of_the_runs_solved_the_effect_still_means_something():
    controllers = {"slow": {"type": "constant", "value": "3-bit"}, "fast": {"type": "constant", "value": "1-bit"}}
    results = run(study(**ONEMAX, budget=1000, target=0, repetitions=20, controllers=controllers)).results
    found = verdict(results)
    assert 0.3 < found.comparison.solved_share < 0.5
    assert "It wins 100% of its paired runs" in str(found)
    assert 0.01 < 10 ** -overall(found)["fast", "slow"].gap < 1  # as if a solved run were half a bit away


def test_without_an_optimum_only_wins_count():
    problems = {"objective": lambda x: -float(x @ x), "bounds": [-5, 5], "dimensions": 3, "maximise": True}
    controllers = {"tiny": {"type": "constant", "value": 1e-6}, "one-fifth": {}}
    results = run(study(problems=problems, repetitions=8, controllers=controllers)).results
    assert verdict(results).winner == "one-fifth"
    assert "a lead of 100 points (95% interval 55 to 100)" in str(verdict(results))
    assert standings(results)["mean_log_error"].isna().all()


def test_an_unfinished_study_ranks_what_all_have_completed():
    whole = run(study(controllers={"constant": {}, "one-fifth": {}, "decay": {}})).results
    results = with_some_runs(whole, "one-fifth", lambda case: case.function == 2)
    results = with_some_runs(results, "decay", lambda case: False)
    table, second = standings(results), whole.runs[whole.runs["function"] == 2]
    assert table["runs"].to_dict() == {"constant": 4, "one-fifth": 2}
    assert table.at["constant", "mean_log_error"] == second[second["controller"] == "constant"]["log_error"].mean()
    assert "ranked on the 2 of 4 runs" in str(verdict(results))
    assert "are left out: decay" in str(verdict(results))

    disjoint = with_some_runs(results, "constant", lambda case: case.function == 1)
    assert "nothing to rank" in str(verdict(disjoint))
    assert not standings(disjoint)["ranked"].any()


def test_a_model_that_mostly_fell_back_is_not_ranked():
    results = as_model(run(study()).results, "one-fifth", ["ok", "unparsed", "refused"])
    row = standings(results).iloc[-1]
    assert (row.name, row["ranked"], row["calls"], row["fallbacks"]) == ("one-fifth", False, 12, 8)
    assert np.isnan([row["mean_rank"], row["rating"]]).all()
    assert "Not ranked: one-fifth" in str(verdict(results))
    assert verdict(results).contrasts.empty


def test_the_price_at_which_a_model_pays():
    results = run(study(budget=300, repetitions=7, problems={"functions": 1, "dimensions": 5})).results
    results = as_model(results, "one-fifth", ["ok", "clamped"], cost=0.01)
    results = with_entry(results, results.manifest.entry("constant"), best_classical="constant")
    needed = [
        next(
            e for e, best in zip(model.trajectory.evaluations, model.trajectory.best, strict=True) if best <= goal
        )
        for model, base in zip(results.records("one-fifth", 5), results.records("constant", 5), strict=True)
        for goal in [base.trajectory.best[-1]]
    ]
    found = verdict(results)
    (worth,) = found.worth
    assert (worth.model_needs, worth.baseline_needs) == (np.median(needed), np.inf)
    assert worth.break_even == pytest.approx(0.02 / (300 - np.median(needed)))
    assert "At $0.020 a run, it pays for itself once an evaluation costs more than $0.000" in found.in_full


def test_a_saving_is_counted_to_the_evaluation_inside_a_generation():
    results = run(study(budget=200, repetitions=7, algorithm={"type": "cma-es"}, controllers={"csa": {}})).results
    (record,) = [r for r in results.records("csa", 2) if len(r.improvements.best)][:1]
    for evaluation in record.improvements.evaluations.tolist():
        assert _needs(record, record.cut(evaluation), maximise=False) == evaluation


def test_each_factor_has_its_effect_with_the_others_held_equal():
    levels = {f"{p}{n}": {"prompt": p, "period": n} for p in ("log", "summary") for n in (10, 50)}
    shifts = {label: (f["prompt"] == "log") + 0.25 * (f["period"] == 50) for label, f in levels.items()}
    del shifts["summary10"]
    found = verdict(
        shifted(shifts, entries={label: {"family": "m", "factors": levels[label]} for label in shifts})
    )
    effects = factor_effects(found.comparison, found.evidence).set_index("level")["effect"].dropna()
    assert effects.to_dict() == pytest.approx({"summary": 1, "50": -0.5}, abs=0.05)


def test_a_tie_is_not_told_as_a_lead():
    same = np.random.default_rng(0).normal(size=(2, 1, 2))
    assert verdict(with_log_errors({"a": same, "b": same})).sentences[1] == "Each wins 50% of its paired runs."
