"""How bad settings are reported: the error, the hint for a misspelt name, and warnings."""

import difflib
import functools
from collections.abc import Iterable

from absl import logging


class ConfigError(ValueError):
    """The settings cannot be used. The message is meant for the user."""


def nearest(name: object, valid: Iterable[str]) -> str:
    """Returns " Did you mean 'x'?" for the valid name most like `name`."""
    by_lowercase = {candidate.lower(): candidate for candidate in valid}
    matches = difflib.get_close_matches(str(name).lower(), by_lowercase, n=1, cutoff=0)
    return f" Did you mean '{by_lowercase[matches[0]]}'?" if matches else ""


@functools.cache
def warn_once(message: str, *arguments: object) -> None:
    """For a remark on a file or a flag, which one command may read several times."""
    logging.warning(message, *arguments)
