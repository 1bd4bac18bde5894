"""Starts a new run from another's networks and normalizers."""

import os

import numpy as np
from absl import logging

from agents.runs.checkpoints import Checkpoint
from agents.runs.opening import open_policy
from configs import Config, idle
from configs.retuned import as_begun
from configs.sections import SimulatorSettings
from configs.validation import with_inherited

# They shape parts of a checkpoint that a fine-tuned run does not take over.
_BEGUN_ANEW = ("policy_optimizer", "value_optimizer", *SimulatorSettings.model_fields)
_LOGSTD = "network/policy/logstd"


def starting_from(
    source: str | os.PathLike[str], checkpoint: str | int | None, config: Config
) -> tuple[Config, Checkpoint]:
    """The config to train with and its step 0. `source` is a run or a shipped policy's name."""
    run, saved = open_policy(source, checkpoint)
    config = as_begun(config, run.config, among=run.config.structural_changes(config))
    if (
        "scale_observ" not in config.model_fields_set
        and config.scale_observ != run.config.scale_observ
    ):
        logging.info("Using scale_observ=%s, as %s did.", run.config.scale_observ, source)
        config = with_inherited(config, {"scale_observ": run.config.scale_observ})
    # With images, a shared optimizer also means shared encoders.
    sharing = () if config.network == "cnn" else ("shared_optimizer",)
    run.require_same_structure(config, ignore=(*_BEGUN_ANEW, *sharing))
    idle.warn_if_given(config, ["init_mean_factor"], "with --init_from")
    arrays = {
        name: array
        for name, array in saved.arrays.items()
        if name.startswith(("network/", "normalize_")) and "_optimizer" not in name
    }
    if "init_logstd" in config.model_fields_set and _LOGSTD in arrays:
        arrays[_LOGSTD] = np.full_like(arrays[_LOGSTD], config.init_logstd)
    parent = {"run": run.name, "step": saved.step}
    return config, Checkpoint(0, arrays, saved.spaces, parent=parent)
