"""The original's name for `agents.model.normalize.StreamingNormalize`."""

from agents.model.normalize import StreamingNormalize

__all__ = ["StreamingNormalize"]
