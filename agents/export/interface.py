"""What every export states: the control period, and the names of its inputs and outputs."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from absl import logging

from envs.labels import Labels
from envs.spaces import Spaces

INTERFACE_NAME = "interface.json"


def interface_of(spaces: Spaces, labels: Labels) -> dict[str, Any]:
    """Plain data, with None for what is not known. Names are in the order of the numbers."""
    action_names, choice_names = labels.action_names, None
    if spaces.action is None and len(action_names or ()) == spaces.action_count > 1:
        action_names, choice_names = (
            None,
            _fitting(action_names, spaces.action_count, "action_names"),
        )
    action_size = spaces.action.low.size if spaces.action else 1
    return {
        "control_period": labels.control_period,
        "observation_keys": [_path(keys) for keys, *_ in spaces.observ_entries if keys] or None,
        "observation_names": _observation_names(spaces, labels.observation_names),
        "action_names": _fitting(action_names, action_size, "action_names"),
        "choice_names": choice_names,
    }


def interface_text(interface: Mapping[str, Any]) -> str:
    return json.dumps(interface, indent=2) + "\n"


def _observation_names(spaces: Spaces, given: Any) -> list[str] | None:
    if isinstance(given, Mapping) and spaces.observ_entries:
        given = [name for keys, *_ in spaces.observ_entries for name in _under(given, keys) or ()]
    return _fitting(given, spaces.observ_size, "observation_names")


def _under(names: Any, keys: Sequence[Any]) -> Any:
    for key in keys:
        names = names.get(str(key)) if isinstance(names, Mapping) else None
    return names


def _path(keys: Sequence[Any]) -> str:
    return "/".join(map(str, keys))


def _fitting(names: Any, size: int, attribute: str) -> list[str] | None:
    if names is None or (isinstance(names, list) and len(names) == size):
        return names
    found = f"{len(names)} names" if isinstance(names, list) else "a dict"
    logging.warning(
        "The export leaves out the task's %s: it needs a list of %d, and there it has %s.",
        attribute,
        size,
        found,
    )
    return None
