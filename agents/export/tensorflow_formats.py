"""Writes any network's policy, between the range maps, as a SavedModel or a Lite model."""

import re
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from agents.evaluation.actor import Actor
from agents.export.interface import INTERFACE_NAME, interface_text
from agents.export.parts import float32_bounds
from agents.model.actor_critic import ActorCritic
from agents.model.vision import VectorNormalize
from agents.runs.checkpoints import Checkpoint
from agents.runs.errors import RunError
from configs import Config
from envs.images import MAX_PIXEL, Packing
from envs.quiet import silenced
from envs.spaces import Range, Spaces


def write_savedmodel(
    config: Config,
    checkpoint: Checkpoint,
    spaces: Spaces,
    interface: Mapping[str, Any],
    folder: Path,
) -> None:
    actor = Actor.restore(config, checkpoint, spaces)
    with actor.sess as sess:
        inputs, outputs = _signature(actor.model, spaces, config)
        # Keeps only what acting needs, with the weights as constants.
        names = [tensor.op.name for tensor in [*inputs.values(), *outputs.values()]]
        frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, names)
    with tf.Session(graph=tf.Graph()) as sess:
        tf.import_graph_def(frozen, name="")
        inputs, outputs = (
            {key: sess.graph.get_tensor_by_name(tensor.name) for key, tensor in tensors.items()}
            for tensors in (inputs, outputs)
        )
        try:
            tf.saved_model.simple_save(sess, str(folder / "saved_model"), inputs, outputs)
        except tf.errors.OpError as error:  # A full disk, for one.
            raise OSError(error.message) from None
    extras = folder / "saved_model" / "assets.extra"  # The format's place for other files.
    extras.mkdir()
    (extras / INTERFACE_NAME).write_text(interface_text(interface), "utf-8")


def write_tflite(
    config: Config,
    checkpoint: Checkpoint,
    spaces: Spaces,
    interface: Mapping[str, Any],
    folder: Path,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_savedmodel(config, checkpoint, spaces, interface, Path(scratch))
        # Only the newer converter keeps the names of the inputs and outputs.
        converter = tf.compat.v2.lite.TFLiteConverter
        try:
            with silenced():
                model = converter.from_saved_model(str(Path(scratch, "saved_model"))).convert()
        except Exception as error:  # The converter's own error class is not public.
            lacking = ", ".join(re.findall(r"(?m)^(?:TF Select|Custom) ops: (.+)", str(error)))
            if not lacking:
                raise
            raise RunError(
                f"TensorFlow Lite lacks operations that the network uses: {lacking}. "
                "Use --format=savedmodel."
            ) from None
    (folder / "policy.tflite").write_bytes(model)
    # A Lite model carries other files as a ZIP archive at its end, which interpreters pass over.
    with zipfile.ZipFile(folder / "policy.tflite", "a") as archive:
        entry = zipfile.ZipInfo(INTERFACE_NAME)  # Undated, so that exporting again gives the same.
        entry.external_attr = 0o644 << 16
        archive.writestr(entry, interface_text(interface))


def _signature(
    model: ActorCritic, spaces: Spaces, config: Config
) -> tuple[dict[str, tf.Tensor], dict[str, tf.Tensor]]:
    """The inputs and outputs by name. A policy without a memory has no tensors for it.

    Unlike `ActorCritic.play`, this takes only what the policy sees, and has no slice of zero
    width, for which LiteRT gives back whole rows.
    """
    seen, remembered = spaces.for_policy(config.policy_inputs), []
    history_size = (config.frame_stack - 1) * seen.observ_size
    observ = tf.placeholder(tf.float32, [None, *seen.observ.low.shape], "observation")
    memory = tf.placeholder(tf.float32, [None, history_size + model.state_size], "memory")
    frames = _normalize(tf.reshape(observ, [-1, seen.observ_size]), seen.observ)
    if seen.packing:
        frames = _levels(frames, seen.packing)
    if history_size:
        frames = tf.concat([memory[:, :history_size], frames], 1)
        remembered.append(frames[:, seen.observ_size :])
    visible = spaces.visible(config.policy_inputs)
    if seen.packing:
        inputs = _seen(model, frames, seen.packing, visible)
    else:
        inputs = model.observ_filter.transform(
            _spread(frames, np.tile(visible, config.frame_stack))
        )
    features, state = model.step(inputs, memory[:, history_size:])
    if model.state_size:
        remembered.append(state)
    head = model.action_head
    action = _env_action(head.action(head.mode(head.params(features, 1.0))), spaces)
    given, outputs = {"observation": observ}, {"action": tf.identity(action, "action")}
    if remembered:
        given["memory"] = memory
        outputs["next_memory"] = tf.identity(tf.concat(remembered, 1), "next_memory")
    return given, outputs


def _levels(observ: tf.Tensor, packing: Packing) -> tf.Tensor:
    """Rounds the pixels as training did, and leaves the vector as it is."""
    scaled = (observ - _row(packing.offset)) * _row(packing.scale)
    return tf.where_v2(packing.is_pixel, tf.clip_by_value(tf.round(scaled), 0, MAX_PIXEL), observ)


def _seen(
    model: ActorCritic, frames: tf.Tensor, packing: Packing, visible: np.ndarray
) -> tf.Tensor:
    """The inputs of the dense layers. `packing` is that of what the policy sees."""
    assert model.vision and isinstance(model.observ_filter, VectorNormalize)
    whole = model.vision.frames
    places, images = packing.stacked_places(whole.stack)
    vector = None
    if places.size:
        vector = tf.gather(frames, np.int32(places), axis=1)
        vector = _spread(vector, np.tile(visible[whole.packing.vector], whole.stack))
        vector = model.observ_filter.transform_vector(vector)
    elif whole.vector_size:
        vector = tf.zeros([tf.shape(frames)[0], whole.vector_size])
    return model.vision.of_seen(
        vector, [tf.gather(frames, np.int32(each), axis=1) for each in images]
    )


def _spread(rows: tf.Tensor, places: np.ndarray) -> tf.Tensor:
    """Wider rows, with the given numbers where `places` is true and zeros elsewhere."""
    if places.all():
        return rows
    after_a_zero = tf.pad(rows, [[0, 0], [1, 0]])
    return tf.gather(after_a_zero, (np.cumsum(places) * places).tolist(), axis=1)


def _normalize(observ: tf.Tensor, box: Range) -> tf.Tensor:
    if not box.center.any() and (box.radius == 1).all():
        return observ
    # Lite has only 32 bits, whose rounding of the centre shows in a narrow range far from zero.
    rounded = box.center.astype(np.float32)
    remainder = (box.center - rounded) / box.radius
    return (observ - _row(rounded)) / _row(box.radius) - _row(remainder)


def _env_action(action: tf.Tensor, spaces: Spaces) -> tf.Tensor:
    box = spaces.action
    if spaces.choice_counts:
        starts = np.array(spaces.choice_starts, np.int32).reshape(spaces.choice_shape)
        return tf.reshape(action, [-1, *starts.shape]) + starts
    if box is None:
        return action + spaces.action_start
    least, most = float32_bounds(box.lower, box.upper)
    action = action * _row(box.radius) + _row(box.center)
    action = tf.minimum(tf.maximum(action, _row(least)), _row(most))
    return tf.reshape(action, [-1, *box.low.shape])


def _row(values: np.ndarray) -> tf.Tensor:
    return tf.constant(np.ravel(values), tf.float32)
