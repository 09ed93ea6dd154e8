"""The `[tuning]` table of a study file."""

from ...platform.parameters import Parameters


class TuningSpec(Parameters):
    pass
