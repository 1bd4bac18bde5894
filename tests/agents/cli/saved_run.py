"""A run folder whose policies have known scores, written without TensorFlow."""

import numpy as np

from agents.runs.checkpoints import Checkpoint
from agents.runs.folder import RunFolder
from tests.agents.runs import toy

# By step, the constant action, which is also the toy environment's reward.
ACTIONS = {100: 0.5, 200: 0.25}


def write(path, *overrides):
    with RunFolder(path) as folder:
        folder.begin(toy.config("network=linear", "steps=200", *overrides), 0)
        for step, action in ACTIONS.items():
            arrays = {
                "network/policy/mean/weights": np.zeros((2, 1), np.float32),
                "network/policy/mean/biases": np.arctanh([action], dtype=np.float32),
                "network/policy/logstd": np.zeros(1, np.float32),
                "normalize_observ/count": np.array(step),
                "normalize_observ/mean": np.zeros(2),
                "normalize_observ/var_sum": np.ones(2),
            }
            folder.save(Checkpoint(step, arrays), keep=2)
            folder.save_if_best(Checkpoint(step, arrays, score=action))
    return path
