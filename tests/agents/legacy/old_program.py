"""Programs as people wrote them for the original. They run with or without TensorFlow 2's ways."""

import functools

import numpy as np
import tensorflow.compat.v1 as tf

import agents
from agents.legacy import tools
from agents.legacy.scripts import configs, train, utility
from agents.model.graph import session_config

MOCK = functools.partial(tools.MockEnvironment, (3,), (2,), 5, 5)


def tiny_config(**changes):
    sizes = {"policy_layers": (6, 4), "value_layers": (4,), "num_agents": 2, "max_length": 5}
    counts = {"update_every": 2, "eval_episodes": 2, "update_epochs_policy": 2, "steps": 20}
    return tools.AttrDict(configs.default() | sizes | counts | {"env": MOCK} | changes)


def check_assembled_graph(logdir, network):
    """Trains in a graph put together by hand, and opens what that saved."""
    config = utility.save_config(tiny_config(network=network), logdir)
    with config.unlocked:
        config.network = functools.partial(utility.define_network, config.network, config)
        config.policy_optimizer = getattr(tf.train, config.policy_optimizer)
    with tf.Graph().as_default(), tf.Session(config=session_config()) as sess:
        batch_env = utility.define_batch_env(lambda: train._create_environment(config), 2, False)
        graph = utility.define_simulation_graph(batch_env, config.algorithm, config)
        loop = train._define_loop(graph, config.logdir, 10, 10)
        saver = utility.define_saver(exclude=(r".*_temporary/.*",))
        utility.initialize_variables(sess, saver, config.logdir, resume=False)
        logstd = graph.algo.variables["network/policy/logstd"]
        scores = list(loop.run(sess, saver, 40))
        assert len(scores) == 2 and np.isfinite(scores).all()
        trained = sess.run(logstd)
        assert (trained != config.init_logstd).all()

        # One more step, in evaluation: the saved policy must take the same action.
        flags = {graph.is_training: False, graph.should_log: False, graph.force_reset: False}
        sess.run(batch_env.reset())
        sess.run(graph.algo.begin_episode(tf.range(2)))
        observ = sess.run(batch_env.observ)
        sess.run(graph.done, flags)
        action = agents.Policy.load(logdir).act_normalized(observ)
        np.testing.assert_allclose(action, sess.run(batch_env.action), atol=1e-6)

        utility.initialize_variables(sess, saver, config.logdir, resume=True)
        assert sess.run(graph.step) == 40 and (sess.run(logstd) == trained).all()


class Counting:
    """A user's algorithm, which counts its training steps and uses the config's network."""

    def __init__(self, batch_env, step, is_training, should_log, config):
        self._is_training = is_training
        self._cell = config.network(batch_env.action.shape[1])
        self._seen = tf.Variable(0, False, name="seen")

    def begin_episode(self, agent_indices):
        return ""

    def perform(self, observ):
        (mean, _, _), _ = self._cell(observ, self._cell.zero_state(observ.shape[0], tf.float32))
        return mean, ""

    def experience(self, observ, action, reward, done, nextob):
        with tf.control_dependencies([self._seen.assign_add(tf.cast(self._is_training, tf.int32))]):
            return tf.constant("")

    def end_episode(self, agent_indices):
        return tf.summary.scalar("ended", tf.size(agent_indices))


def check_own_algorithm(logdir):
    utility.save_config(tiny_config(algorithm=Counting, env=Mock), logdir)
    scores = list(train.train(utility.load_config(logdir), env_processes=False))
    assert len(scores) == 2 and np.isfinite(scores).all()
    assert tf.train.load_variable(str(logdir), "seen") == 20 / 2


class Mock(tools.MockEnvironment):
    def __init__(self):
        super().__init__(*MOCK.args)
