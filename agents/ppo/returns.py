"""Returns and advantages. Time is the last axis, and none of them has a gradient.

The update uses `mixed_return` on packed steps. The functions that take `length` are the same
estimators on padded episodes, [episodes, max_length]; they give zero in the padding.
"""

import tensorflow.compat.v1 as tf


def mixed_return(
    reward: tf.Tensor, next_value: tf.Tensor, discount: tf.Tensor, lambda_: tf.Tensor
) -> tf.Tensor:
    """Gₜ = rₜ + discountₜ · ((1 - λₜ) · V(sₜ₊₁) + λₜ · Gₜ₊₁), with G zero past the end.

    A terminal step has discount 0. A step whose successor is unknown has λ 0.
    """
    total = reward + discount * (1 - lambda_) * next_value
    weight = tf.broadcast_to(discount * lambda_, tf.shape(total))

    # Each pass doubles the steps summed, so a million steps take twenty passes.
    def double(span: tf.Tensor, total: tf.Tensor, weight: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return 2 * span, total + weight * _ahead(total, span), weight * _ahead(weight, span)

    steps = tf.shape(total)[-1]
    weight.set_shape(total.shape)
    result = tf.while_loop(lambda span, *_: span < steps, double, (1, total, weight))[1]
    return tf.stop_gradient(result)


def lambda_return(
    reward: tf.Tensor, value: tf.Tensor, length: tf.Tensor, discount: float, lambda_: float
) -> tf.Tensor:
    reward, value = _masked(reward, length), _masked(value, length)
    return mixed_return(reward, _ahead(value, 1), float(discount), float(lambda_))


def discounted_return(reward: tf.Tensor, length: tf.Tensor, discount: float) -> tf.Tensor:
    """Gₜ = Σₖ discountᵏ · rₜ₊ₖ."""
    return lambda_return(reward, tf.zeros_like(reward), length, discount, 1.0)


def lambda_advantage(
    reward: tf.Tensor, value: tf.Tensor, length: tf.Tensor, discount: float, lambda_: float = 1.0
) -> tf.Tensor:
    """Generalised advantage estimation: the λ-return less the value."""
    return_ = lambda_return(reward, value, length, discount, lambda_)
    return tf.stop_gradient(return_ - _masked(value, length))


def fixed_step_return(
    reward: tf.Tensor, value: tf.Tensor, length: tf.Tensor, discount: float, window: int
) -> tf.Tensor:
    """Gₜ = Σₖ discountᵏ · rₜ₊ₖ over k < window, plus discount^window · V(sₜ₊window)."""
    return_ = discounted_return(reward, length, discount)
    correction = _ahead(_masked(value, length) - return_, window)
    return tf.stop_gradient(return_ + discount**window * correction)


def _masked(values: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    values = tf.convert_to_tensor(values, tf.float32)
    return tf.where_v2(tf.sequence_mask(length, tf.shape(values)[-1]), values, 0.0)


def _ahead(values: tf.Tensor, steps: tf.Tensor | int) -> tf.Tensor:
    """The values `steps` later, and zero past the end."""
    later = tf.concat([values[..., steps:], tf.zeros_like(values[..., :steps])], -1)
    return tf.ensure_shape(later, values.shape)
