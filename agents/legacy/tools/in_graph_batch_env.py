"""The original's name for `envs.vector.in_graph.InGraphBatchEnv`."""

from envs.vector.in_graph import InGraphBatchEnv

__all__ = ["InGraphBatchEnv"]
