"""`agents.simulate` for algorithms written against the original."""

from typing import Any


def simulate(batch_env: Any, algo: Any, log: Any = True, reset: Any = False) -> tuple[Any, ...]:
    """One step of every agent. Returns `done` and `score` per agent, and a summary."""
    import tensorflow.compat.v1 as tf

    from agents.rollout import simulate as real

    # Old programs leave the shape of their placeholders open.
    log, reset = (tf.reshape(flag, []) for flag in (log, reset))
    return real.simulate(batch_env, _WithTensors(algo, tf.convert_to_tensor), log, reset)


class _WithTensors:
    """The original let an algorithm return Python's own strings and arrays."""

    def __init__(self, algo: Any, convert: Any) -> None:
        self._algo, self._convert = algo, convert

    def begin_episode(self, agent_indices: Any) -> Any:
        return self._convert(self._algo.begin_episode(agent_indices))

    def perform(self, observ: Any) -> tuple[Any, Any]:
        action, summary = self._algo.perform(observ)
        return self._convert(action), self._convert(summary)

    def experience(self, *transition: Any) -> Any:
        return self._convert(self._algo.experience(*transition))

    def end_episode(self, agent_indices: Any) -> Any:
        return self._convert(self._algo.end_episode(agent_indices))
