import numpy as np
import pytest

from evosteer.studies.analysis.gap_closed import gap_sentences, gap_tables
from evosteer.studies.analysis.verdict import verdict
from testbed.made_up import with_log_errors

LEVELS = np.random.default_rng(0).normal(size=(12, 2, 5))
LOOKAHEAD = {"peek": {"kind": "oracle", "type": "lookahead"}}


def judged(entries=LOOKAHEAD, **gains):
    """Each controller's gain over `fixed` in decades: one number, or one for 2-D and one for 5-D."""
    errors = {label: LEVELS - np.reshape(gain, (-1, 1)) for label, gain in {"fixed": 0, **gains}.items()}
    return verdict(with_log_errors(errors, entries, best_classical="fixed"))


def test_a_share_is_the_gain_over_the_baseline_divided_by_the_yardsticks():
    result = judged(peek=[1, 3], good=[0.5, 0.3], bad=-1, beyond=[2, 3])
    (table,) = gap_tables(result)
    assert table.headings == ["Controller", "Gap closed", "2-D", "5-D"]
    assert table.rows() == [
        ["beyond", "125%", "200%", "100%"],
        ["good", "20%", "50%", "10%"],
        ["fixed", "0%", "0%", "0%"],
        ["bad", "-50%", "-100%", "-33%"],
    ]
    assert (
        "peek ends with 0.0100 times the error. Of that gap, beyond closes 125% and good closes 20%"
        in result.in_full
    )
    assert result.gap_closed.query("dimension.isna()")["gap"].tolist() == pytest.approx([2] * 4)


@pytest.mark.parametrize("gain", [0, -1])
def test_without_a_gap_there_are_no_shares(gain):
    result = judged(peek=gain, other=0.5)
    assert result.gap_closed["closed"].isna().all()
    assert "no room" in result.in_full
    assert "closes" not in result.in_full


def test_a_loss_to_the_baseline_is_spelt_out_only_for_a_model():
    assert "No controller closes any of that gap" in judged(peek=2, other=-1).in_full
    result = judged(LOOKAHEAD | {"llm": {"kind": "model", "type": "llm"}}, peek=2, other=1, llm=-1)
    assert "Of that gap, llm closes -50%." in " ".join(gap_sentences(result))


def test_only_lookahead_is_said_to_be_no_bound():
    result = judged(LOOKAHEAD | {"ideal": {"kind": "oracle", "type": "oracle"}}, peek=2, ideal=1, other=0.5)
    assert ["noise included, but is greedy" in table.caption for table in gap_tables(result)] == [True, False]
    assert result.in_full.count("a yardstick and no bound") == 1
    roles = result.overall.set_index("first")["role"]
    assert (roles["peek"], roles["ideal"]) == ("yardstick", "bound")


def test_a_study_without_a_yardstick_or_a_baseline_has_no_gap():
    assert judged({}, other=1).gap_closed.empty
    alone = verdict(with_log_errors({"peek": LEVELS}, LOOKAHEAD))
    assert alone.gap_closed.empty
    assert not list(gap_tables(alone))
