"""The original's name for `agents.parts.normalize.StreamingMean`."""

from agents.parts.normalize import StreamingMean

__all__ = ["StreamingMean"]
