"""The original's name for `envs.in_graph.InGraphBatchEnv`."""

from envs.in_graph import InGraphBatchEnv

__all__ = ["InGraphBatchEnv"]
