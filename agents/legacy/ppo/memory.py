"""The original's name for `agents.parts.memory.EpisodeMemory`."""

from agents.parts.memory import EpisodeMemory

__all__ = ["EpisodeMemory"]
