"""The original's name for `agents.model.normalize.StreamingMean`."""

from agents.model.normalize import StreamingMean

__all__ = ["StreamingMean"]
