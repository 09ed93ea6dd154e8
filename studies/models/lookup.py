"""Finding the model controllers of a plan."""

from ...controllers.llm.controller import Llm
from ...platform.runs import Setting
from ..contestants import Contestant
from ..plan import Plan


def llm_of(setting: Setting) -> Llm:
    assert isinstance(setting.controller, Llm)
    return setting.controller


def model_controllers(plan: Plan) -> dict[Contestant, Llm]:
    """Each model contestant's controller, as it is in the first dimension."""
    return {c: llm_of(plan.setting(c, plan.dimensions[0])) for c in plan.contestants if c.uses_model}
