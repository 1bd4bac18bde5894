"""The original's name for `agents.parts.normalize.StreamingNormalize`."""

from agents.parts.normalize import StreamingNormalize

__all__ = ["StreamingNormalize"]
