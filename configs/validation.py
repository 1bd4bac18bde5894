"""Turns plain values into a `Config`, or into one short message."""

import reprlib
import typing
from collections.abc import Iterable, Mapping
from typing import Any

import pydantic

from configs.errors import ConfigError, nearest
from configs.kinds import OnlyWith
from configs.schema import Config

# The later of PyBullet's two agents has one key where the Minitaur agent has two.
SHORTHANDS = {
    "learning_rate": ("policy_lr", "value_lr"),
    "update_epochs": ("update_epochs_policy", "update_epochs_value"),
    "optimizer": ("policy_optimizer", "value_optimizer"),
}


def validate(values: Mapping[str, Any]) -> Config:
    for key in values:
        if key not in Config.model_fields:
            hint = nearest(key, [*Config.model_fields, *SHORTHANDS, "base"])
            raise ConfigError(f"Unknown setting '{key}'.{hint}")
    try:
        return Config.model_validate(values)
    except pydantic.ValidationError as error:
        raise ConfigError(_explain(error.errors()[0])) from None


def refuse_idle_settings(config: Config, keys: Iterable[str]) -> None:
    """Refuses those of `keys` that were changed although `config` never reads them."""
    for key in keys:
        field = Config.model_fields[key]
        rules = [rule for rule in field.metadata if isinstance(rule, OnlyWith)]
        idle = rules and all(getattr(config, rule.key) != rule.value for rule in rules)
        if idle and getattr(config, key) != field.default:
            needed = " or ".join(f"{rule.key} is {str(rule.value).lower()}" for rule in rules)
            raise ConfigError(f"Setting '{key}' has no effect unless {needed}.")


def _explain(error: Mapping[str, Any]) -> str:
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    if not error["loc"]:
        return reason
    key = error["loc"][0]
    if error["type"] == "missing":
        return f"The config needs '{key}', or a 'base' that has it."
    if error["type"] == "literal_error":
        choices = typing.get_args(Config.model_fields[key].annotation)
        reason += "." + nearest(error["input"], choices)
    ending = "" if reason.endswith("?") else "."
    return f"Setting '{key}' cannot be {reprlib.repr(error['input'])}: {reason}{ending}"
