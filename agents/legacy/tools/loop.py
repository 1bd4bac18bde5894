"""The original's name for `agents.training.loop.Loop`."""

from agents.training.loop import Loop

__all__ = ["Loop"]
