"""The original's `ppo`."""

from agents.legacy.ppo import algorithm, memory, normalize, utility
from agents.legacy.ppo.algorithm import PPOAlgorithm

__all__ = ["PPOAlgorithm", "algorithm", "memory", "normalize", "utility"]
