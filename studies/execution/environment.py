"""A study's training problems as a Gymnasium environment. It steps the loop that computes every other run."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from ...controllers.formula.syntax import IDLE
from ...platform.arena import knobs_across
from ...platform.cases import Case
from ...platform.errors import InputError, located, unknown_name
from ...platform.knobs import Knob
from ...platform.loop import Batch
from ...platform.records import Trajectory
from ...platform.runs import Run
from ...platform.scores import log_error
from ...platform.signals import check_signals, signals_of
from ..design.plan import Plan
from ..design.rule_checks import as_contestant
from ..design.training import Training

_UNBOUNDED = float(np.finfo(np.float32).max)
_SHARES = ("progress", "improved", "worsened", "success_rate")
# A run's score while it has no finite value: without a known optimum, and with one.
_NOTHING_FOUND = np.finfo(float).max, log_error(np.array(np.inf), 0)


class Environment(gymnasium.Env[np.ndarray, Any]):
    """An episode is one run. An action sets the knobs, and the reward is the fall in the run's score."""

    def __init__(self, plan: Plan, signals: Sequence[str] | None = None, period: int = 1) -> None:
        if type(period) is not int or period < 1:
            raise InputError(f"period: expected a whole number of evaluations, 1 or more, not {period!r}")
        idle = as_contestant("", IDLE)
        self._settings = {d: plan.setting(idle, d, purpose="training") for d in plan.dimensions}
        self._training, self._period = Training.of(plan, plan.dimensions), period
        arenas = [setting.arena for setting in self._settings.values()]
        self.signals = list(signals_of(arenas[0]) if signals is None else signals)
        """The names of an observation's first entries. The knobs' current values follow them."""
        with located("signals"):
            check_signals(self.signals, arenas[0])
        self.knobs = arenas[0].knob_names
        """The names of an action's entries."""
        highs = [1 if name in _SHARES else _UNBOUNDED for name in self.signals + self.knobs]
        lows = [0 if high == 1 else -high for high in highs]
        self._bounds = np.array(lows, float), np.array(highs, float)
        self.observation_space = spaces.Box(*self._bounds, dtype=np.float64)
        self.action_space = _action_space(knobs_across(arenas))
        self.spec = EnvSpec("evosteer/Study-v1", lambda **kwargs: Environment(plan, signals, period))
        self.run: Run | None = None
        """The episode's run."""
        self._over = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Draw a training problem and a seed. `options` may fix any of the four numbers that `info` gives."""
        super().reset(seed=seed)
        training, rng = self._training, self.np_random
        allowed = {
            "function": training.functions,
            "instance": training.instances,
            "dimension": training.dimensions,
        }
        drawn = {name: int(rng.choice(values)) for name, values in allowed.items()}
        drawn["repetition"] = int(rng.integers(2**31))
        for name, value in (options or {}).items():
            if name not in drawn:
                raise InputError(unknown_name("option", name, drawn))
            if name in allowed and value not in allowed[name]:
                raise InputError(f"{name}: {value!r} is not among the training problems' {list(allowed[name])}")
            drawn[name] = int(value)
        self.run = Run(self._settings[drawn["dimension"]], Case(*(drawn[name] for name in Case._fields)))
        self._batch, self._over = Batch([self.run]), False
        self._read, self._held = self._batch.context.signals(), _Held(self.run.setting.arena.knobs)
        self._batch.found()
        self._score = self._batch.scores().item()
        return self._observation(), drawn | self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Hold the action for `period` evaluations, and then until the algorithm takes its next decision."""
        if self._over:
            raise gymnasium.error.ResetNeeded("no episode is under way; call reset first")
        batch = self._batch
        self._held.take(action)
        end = batch.evaluations + self._period
        while batch.running and (batch.evaluations < end or not batch.context.deciding[0]):
            batch.step(self._held)
        before, self._score, self._over = self._score, batch.scores().item(), not batch.running
        reward = 0.0 if before in _NOTHING_FOUND else before - self._score
        return self._observation(), reward, self._over, False, self._info()

    @property
    def trajectory(self) -> Trajectory:
        """The episode's so far: `evaluations`, `best`, `error` and `knobs`, with a row for each generation."""
        return self._batch.records()[0].trajectory

    def _observation(self) -> np.ndarray:
        values = [self._read(name).item() for name in self.signals] + self._held.choice[0].tolist()
        return np.fmin(np.fmax(values, self._bounds[0]), self._bounds[1])

    def _info(self) -> dict[str, Any]:
        return {"evaluations": self._batch.evaluations, "score": self._score}


class _Held:
    """The steering that returns the latest action."""

    def __init__(self, knobs: Sequence[Knob]) -> None:
        self._knobs = knobs
        self.choice = np.array([[knob.encode(knob.initial) for knob in knobs]], float)

    def take(self, action: Any) -> None:
        knobs = self._knobs
        try:
            values = np.ravel([np.ravel(action[k.name]) for k in knobs] if isinstance(action, Mapping) else action)
            values = values.astype(float).reshape(len(knobs)).tolist()
        except (KeyError, TypeError, ValueError):
            names = " and ".join(knob.name for knob in knobs)
            raise InputError(f"expected an action with a number for {names}, not {action!r:.80}") from None
        for column, (knob, value) in enumerate(zip(knobs, values, strict=True)):
            if not (np.isfinite(value) if knob.kind == "real" else value in range(len(knob.names))):
                raise InputError(f"the action's {knob.name} cannot be {value:g}")
            self.choice[0, column] = min(max(value, knob.limits[0]), knob.limits[1])

    def choose(self, evaluation: int) -> np.ndarray:
        return self.choice

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        pass


def _action_space(knobs: Sequence[Knob]) -> spaces.Space[Any]:
    """A box of real knobs, or the levels of one categorical knob, or else a dict of those by name."""
    parts: dict[str, spaces.Space[Any]] = {}
    for knob in knobs:
        if knob.kind == "real":
            parts[knob.name] = spaces.Box(knob.low, knob.high, (1,), np.float64)
        else:
            parts[knob.name] = spaces.Discrete(len(knob.names))
    if len(knobs) == 1:
        return parts[knobs[0].name]
    whole = spaces.Dict(list(parts.items()))
    return spaces.flatten_space(whole) if all(knob.kind == "real" for knob in knobs) else whole
