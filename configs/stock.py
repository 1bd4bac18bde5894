"""What changes in a config that moves from one of our tasks to PyBullet's own version of it."""

from collections.abc import Container
from typing import Any

from absl import logging

STOCK_PREFIX = "stock/"
ONLY_OUR_ARGUMENTS = ("randomize", "vary_start", "top_paid_speed")


def without_our_arguments(arguments: dict[str, Any], given: Container[str]) -> dict[str, Any]:
    """Those that the user has `given` stay, so that the stock task refuses them."""
    left_out = [key for key in arguments if key in ONLY_OUR_ARGUMENTS and key not in given]
    if left_out:
        logging.warning(
            "The stock task lacks these env_args, so they are left out: %s.", ", ".join(left_out)
        )
    return {key: value for key, value in arguments.items() if key not in left_out}
