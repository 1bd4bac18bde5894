"""Small environments with known answers, and a way to train on them in this process."""

import contextlib

import gymnasium
import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium.spaces import Box, Discrete

from agents.model import graph
from agents.ppo.algorithm import PPOAlgorithm
from agents.rollout.simulate import simulate
from envs.vector.in_graph import InGraphBatchEnv


class Echo(gymnasium.Env):
    """Pays 1 - |action - cue|. With `hidden` the cue shows only in the first step."""

    observation_space = Box(-1, 1, (1, 2))
    action_space = Box(-1, 1, (1,))

    def __init__(self, hidden=False):
        self.hidden = hidden

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = self.np_random.choice([-0.6, 0.6])
        return np.array([[self.cue, 1]], np.float32), {}

    def step(self, action):
        observ = np.array([[0 if self.hidden else self.cue, -1]], np.float32)
        return observ, 1 - abs(float(action[0]) - self.cue), False, False, {}


class ScriptedBatch:
    """A batch whose agent i has episodes of lengths[i] steps, and pays 1 a step."""

    def __init__(self, lengths, observ_size=2, action_size=1, ending=1, discrete=False):
        self.observation_space = Box(-np.inf, np.inf, (observ_size,))
        self.action_space = Discrete(2) if discrete else Box(-1, 1, (action_size,))
        self.lengths, self.ending = np.array(lengths), ending
        self.time = np.zeros(len(lengths), int)
        self.random = np.random.default_rng(0)

    def __len__(self):
        return len(self.lengths)

    def reset(self, indices):
        self.time[indices] = 0
        return self._observ()[indices]

    def step(self, action):
        self.time += 1
        return self._observ(), np.ones(len(self)), (self.time >= self.lengths) * self.ending

    def _observ(self):
        noise = self.random.normal(size=(len(self), *self.observation_space.shape))
        return noise + self.time[:, None]


@contextlib.contextmanager
def simulation(config, batch, session_config=None):
    """Yields a session, the algorithm, and a function that steps and returns the summaries."""
    with tf.Graph().as_default(), tf.device(graph.CPU):
        env = InGraphBatchEnv(batch)
        log = tf.placeholder(tf.bool, ())
        algorithm = PPOAlgorithm(env, None, True, log, config)
        summary = simulate(env, algorithm, log)[2]
        with tf.Session(config=session_config or graph.session_config()) as sess:
            sess.run(tf.global_variables_initializer())

            def step(count, logging=False, **options):
                found = {}
                for _ in range(count):
                    values = tf.Summary.FromString(sess.run(summary, {log: logging}, **options))
                    found |= {each.tag: each.simple_value for each in values.value}
                return found

            yield sess, algorithm, step
