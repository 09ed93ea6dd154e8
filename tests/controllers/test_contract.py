import pytest

from evosteer.controllers.catalogue import CONTROLLERS
from evosteer.controllers.contract import Contract
from evosteer.platform.algorithms.catalogue import ALGORITHMS
from evosteer.platform.errors import InputError
from evosteer.platform.problems.catalogue import SUITES

ONLY_ON = {name: ["es"] for name in ("one-fifth", "one-fifth-grow-only", "periodic-one-fifth")}
ONLY_ON |= {"decay": ["es", "cma-es"], "csa": ["cma-es"], "msr": ["cma-es"], "oracle": ["es", "ea"]}
ONLY_ON |= {"lookahead": ["es", "ea", "de"]}
F_AND_CR_ONLY = {"jde", "jade", "shade"}  # test_f_and_cr_rules.py holds them to the contract
RULES = {"formula", "learned", "llm-rule"}  # and formula/test_studies.py these
CLASSICAL = [name for name in CONTROLLERS if name not in {"llm", *F_AND_CR_ONLY, *RULES}]
ADAPTIVE = [name for name in CLASSICAL if "credit" in CONTROLLERS[name].model_fields]


def failures(controller, algorithm):
    return [(holds, why) for holds, why in Contract(controller, ALGORITHMS[algorithm]()).outcomes() if why]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("name", CLASSICAL)
def test_every_controller_keeps_the_contract_or_refuses_with_the_reason(name, algorithm):
    if algorithm not in ONLY_ON.get(name, ALGORITHMS):
        with pytest.raises(InputError, match=r"sigma alone|no oracle|lacks|each offspring"):
            failures(CONTROLLERS[name](), algorithm)
    else:
        assert failures(CONTROLLERS[name](), algorithm) == []


@pytest.mark.parametrize("credit", ["instantaneous", "average", "extreme", "auc", "f-auc"])
@pytest.mark.parametrize("name", ADAPTIVE)
def test_every_credit_combines_with_every_rule_and_a_period(name, credit):
    assert failures(CONTROLLERS[name](credit=credit, period=7), "es") == []


@pytest.mark.parametrize("name", [name for name in CLASSICAL if name != "lookahead"])
def test_every_default_space_is_valid_at_its_ends(name):
    arena = ALGORITHMS[ONLY_ON.get(name, ["es"])[0]]().arena(5, SUITES["bbob"])
    space = CONTROLLERS[name]().default_space(arena)
    assert space
    for end, index in ("low", 0), ("high", -1):
        values = {key: options[end if isinstance(options, dict) else index] for key, options in space.items()}
        assert values.items() <= CONTROLLERS[name].from_table(values).resolve(arena).parameters().items()
