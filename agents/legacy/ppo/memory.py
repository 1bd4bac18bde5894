"""The original's name for `agents.rollout.memory.EpisodeMemory`."""

from agents.rollout.memory import EpisodeMemory

__all__ = ["EpisodeMemory"]
