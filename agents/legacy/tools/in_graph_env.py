"""One environment as operations of a graph."""

from typing import Any

import tensorflow.compat.v1 as tf

from agents.legacy.tools.batch_env import BatchEnv
from agents.model.graph import variable
from envs.vector.in_graph import InGraphBatchEnv


class InGraphEnv:
    """A batch of one without its batch axis. `step` counts the steps taken."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._batch = InGraphBatchEnv(BatchEnv([env], blocking=True))
        self.step = variable("environment/step", 0)

    def __getattr__(self, name: str) -> Any:
        if name in ("observ", "action", "reward", "done"):
            return getattr(self._batch, name)[0]
        return getattr(self._env, name)

    def simulate(self, action: tf.Tensor) -> tf.Operation:
        batch = tf.convert_to_tensor(action, self._batch.action.dtype)[None]
        return tf.group(self._batch.simulate(batch), self.step.assign_add(1))

    def reset(self) -> tf.Tensor:
        return self._batch.reset()[0]
