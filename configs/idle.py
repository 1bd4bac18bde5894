"""Warns of settings that have no effect. They are never refused, so that old commands still run."""

from collections.abc import Iterable, Mapping

from absl import logging

from configs.built_in import NETWORKS
from configs.kinds import OnlyWith, Structural
from configs.schema import Config

# Only the first weights and the first penalty depend on these.
_STARTING_VALUES = ("init_mean_factor", "init_logstd", "kl_init_penalty")
_READ_IN_PLAYBACK = ("env", "env_args", "max_length", "eval_temperature", "worker_timeout")
_BELOW_MAX_LENGTH = "unless it is below max_length"


def reasons(config: Config) -> dict[str, str]:
    """The settings that `config` does not read, each with the words that follow "no effect"."""
    found = {}
    for key, field in Config.model_fields.items():
        marks = [mark for mark in field.metadata if isinstance(mark, OnlyWith)]
        if marks and all(getattr(config, mark.key) != mark.value for mark in marks):
            needed = " or ".join(f"{mark.key} is {str(mark.value).lower()}" for mark in marks)
            found[key] = f"unless {needed}"
    # The recurrent network makes a GRU of its last layer.
    dense = {"linear": (), "recurrent": config.policy_layers[:-1]}.get(
        config.network, config.policy_layers
    )
    never_penalised = not (config.kl_init_penalty or config.kl_cutoff_coef)
    rules: list[tuple[str, object, str]] = [
        ("policy_layers", config.network == "linear", "with network: linear"),
        (
            "policy_layers",
            config.network == "recurrent" and config.gru_units and not dense,
            "when gru_units takes the place of its only layer",
        ),
        (
            "activation",
            config.network in NETWORKS and not (dense or config.value_layers),
            "without hidden layers",
        ),
        (
            "train_length",
            (config.train_length or 0) >= config.max_length,
            _BELOW_MAX_LENGTH,
        ),
        (
            "minibatch_order",
            config.minibatch_size is None,
            "without minibatch_size",
        ),
        ("kl_cutoff_factor", not config.kl_cutoff_coef, "while kl_cutoff_coef is 0"),
        (
            "kl_target",
            never_penalised and config.lr_schedule != "adaptive",
            "while kl_init_penalty and kl_cutoff_coef are 0",
        ),
        ("gae_lambda", not config.discount, "while discount is 0"),
        ("time_limit", not config.discount, "while discount is 0"),
        ("eval_share", config.eval_every, "beside eval_every"),
        ("eval_share", not config.eval_episodes, "while eval_episodes is 0"),
        ("eval_every", not config.eval_episodes, "while eval_episodes is 0"),
        ("eval_video", not config.eval_episodes, "while eval_episodes is 0"),
    ]
    return found | {key: reason for key, applies, reason in rules if applies}


def warn_of_layers(config: Config, given: Iterable[str], inherited: Config) -> None:
    """Warns of the `given` keys, and of what was chosen in `inherited` and is silenced now."""
    idle, idle_before = reasons(config), reasons(inherited)
    silenced = {
        key
        for key in idle.keys() - idle_before.keys()
        if getattr(config, key) != Config.model_fields[key].default
        # Whoever turns evaluation off means to silence its settings.
        and (config.eval_episodes or not key.startswith("eval_"))
        # Nor is anything lost if episodes end sooner than `train_length` would cut them.
        and idle[key] != _BELOW_MAX_LENGTH
    }
    concerned = {key: idle[key] for key in idle if key in given or key in silenced}
    if concerned.get("train_length", "").startswith("unless time_limit") and config.train_length:
        del concerned["train_length"]
        logging.warning(
            "Setting 'train_length' (%d) needs time_limit: bootstrap. With terminal, an episode "
            "that it cuts off is learned from as if it had failed. Set train_length=None to play "
            "whole episodes.",
            config.train_length,
        )
    _warn(config, concerned, inherited=silenced - set(given))


def warn_if_given(config: Config, keys: Iterable[str], reason: str) -> None:
    """For the settings that something outside the config silences, such as discrete actions."""
    _warn(config, {key: reason for key in keys if key in config.model_fields_set})


def warn_on_resume(stored: Config, config: Config) -> None:
    changed = [key for key in _STARTING_VALUES if getattr(stored, key) != getattr(config, key)]
    _warn(config, dict.fromkeys(changed, "on a run that has begun"))


def warn_in_playback(config: Config) -> None:
    # A structural setting is refused unless it says what the run has anyway.
    unread = [
        key
        for key, field in Config.model_fields.items()
        if key not in _READ_IN_PLAYBACK and Structural() not in field.metadata
    ]
    warn_if_given(config, unread, "when a policy is played")


def _warn(config: Config, idle: Mapping[str, str], inherited: Iterable[str] = ()) -> None:
    by_reason: dict[str, list[str]] = {}
    for key, reason in idle.items():
        value = getattr(config, key)
        if not (value is None or value is False or value == ()):  # Which asks for no effect.
            note = " (inherited)" if key in inherited else ""
            by_reason.setdefault(reason, []).append(f"'{key}'{note}")
    for reason, names in by_reason.items():
        subject = "Setting %s has" if len(names) == 1 else "Settings %s have"
        logging.warning(f"{subject} no effect %s.", ", ".join(names), reason)
