"""The --grid flag, which the sweep and the evaluation share."""

import contextlib
import sys
from collections.abc import Iterator
from logging import LogRecord

from absl import flags, logging

from agents.cli import command


def split(values: flags.FlagValues, arguments: list[str]) -> tuple[list[str], list[str]]:
    """The grid's `key=a,b` texts, and the `key=value` overrides."""
    more = [argument for argument in arguments if _follows_grid(argument)]
    rest = [argument for argument in arguments if argument not in more]
    return values.grid + more, command.overrides(values, rest)


@contextlib.contextmanager
def without_repeats() -> Iterator[None]:
    """What is wrong with one point of the grid is mostly wrong with all of them."""
    seen = set()

    def is_new(record: LogRecord) -> bool:
        is_repeat = record.getMessage() in seen
        seen.add(record.getMessage())
        return not is_repeat

    logging.get_absl_logger().addFilter(is_new)
    try:
        yield
    finally:
        logging.get_absl_logger().removeFilter(is_new)


def _follows_grid(argument: str) -> bool:
    """Several lists may follow one --grid, as several settings may follow one --set."""
    before = reversed(sys.argv[: sys.argv.index(argument)])
    return next((each for each in before if each.startswith("-")), "").startswith("--grid")
