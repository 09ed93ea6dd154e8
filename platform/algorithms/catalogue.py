"""Every algorithm, by the type name that study files use."""

from .base import Algorithm
from .de import DifferentialEvolution
from .ea import BitStringEA
from .es import EvolutionStrategy

ALGORITHMS: dict[str, type[Algorithm]] = {
    algorithm.type_name: algorithm for algorithm in (EvolutionStrategy, BitStringEA, DifferentialEvolution)
}
