"""A controller and an objective of one's own."""

import math

import numpy as np


class SmoothedSuccess:
    """Grow the step while the smoothed success rate is above a goal, and shrink it while it is below."""

    space = {"goal": {"low": 0.05, "high": 0.5}, "speed": {"low": 0.03, "high": 1.0, "log": True}}

    def __init__(self, knob, goal=0.2, speed=0.3):
        self.sigma, self.rate = knob.initial, goal
        self.goal, self.speed = goal, speed

    def choose(self):
        return self.sigma

    def observe(self, parent, child):
        self.rate += 0.1 * ((child < parent) - self.rate)
        self.sigma *= math.exp(self.speed * (self.rate - self.goal))


def valley(x):
    """A narrow valley along the diagonal, with its lowest point at (1, …, 1)."""
    return float(np.sum((x - 1) ** 2) + 20 * np.sum(np.diff(x) ** 2))
