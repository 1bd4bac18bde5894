"""SOAP against Adam, which it must equal but for the axes along which it steps."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from scipy.stats import ortho_group

from agents.ppo import soap

RATE = 0.01
INPUTS, OUTPUTS = ortho_group.rvs(6, random_state=0), ortho_group.rvs(3, random_state=1)


def moved(gradients, axes_after=None):
    """A weight that began at zero, after a step for each gradient."""
    weight = tf.Variable(np.zeros(gradients.shape[1:], np.float32), name="weight")
    optimizer = soap.SoapOptimizer(lambda: tf.constant(RATE), "soap")
    for number, gradient in enumerate(gradients):
        if number == axes_after:
            optimizer.find_axes()
            weight.assign(0 * weight)
        optimizer.apply_gradients([(tf.constant(gradient, tf.float32), weight)])
    return weight.numpy()


@pytest.mark.parametrize("shape", [(4,), (4, 3)])
def test_it_is_adam_until_it_has_found_axes(shape, monkeypatch):
    monkeypatch.setattr(soap, "DAMPING", 0.0)
    gradients = np.random.default_rng(0).normal(size=(5, *shape)).astype(np.float32)
    weight = tf.Variable(np.zeros(shape, np.float32))
    adam = tf.train.AdamOptimizer(RATE, soap.MOMENTUM, soap.SQUARES_DECAY, epsilon=1e-12)
    for gradient in gradients:
        adam.apply_gradients([(gradient, weight)])
    np.testing.assert_allclose(moved(gradients), weight.numpy(), rtol=1e-3, atol=1e-7)


def test_it_steps_as_far_along_a_weak_principal_direction_as_along_a_strong_one():
    """Every weight's gradient is ruled by the strong direction, so Adam hardly sees the others."""
    gradient = INPUTS[:, :3] * (1, 0.3, 0.1) @ OUTPUTS.T
    gradients = np.tile(gradient, (300, 1, 1))
    along, by_adam = (
        -np.diag(INPUTS.T @ moved(gradients, axes_after) @ OUTPUTS) for axes_after in (1, None)
    )
    np.testing.assert_allclose(along, 299 * RATE, rtol=0.05)
    assert by_adam[2] < by_adam[0] / 2
