"""The error for bad settings, and the hint that goes with a misspelt name."""

import difflib
from collections.abc import Iterable


class ConfigError(ValueError):
    """The settings cannot be used. The message is meant for the user."""


def nearest(name: object, valid: Iterable[str]) -> str:
    """Returns " Did you mean 'x'?" for the valid name most like `name`."""
    by_lowercase = {candidate.lower(): candidate for candidate in valid}
    matches = difflib.get_close_matches(str(name).lower(), by_lowercase, n=1, cutoff=0)
    return f" Did you mean '{by_lowercase[matches[0]]}'?" if matches else ""
