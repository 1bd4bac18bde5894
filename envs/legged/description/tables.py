"""Reads numbers over time from a CSV file, as programs and spreadsheets save it."""

import contextlib
import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from envs.errors import EnvError


class Table(NamedTuple):
    values: np.ndarray  # A column for each wanted name. An empty cell is NaN.
    is_given: np.ndarray  # Whether the file has that column.
    given: list[str]  # The wanted names that it has, in its own order.
    others: list[str]  # The names of its other columns.


@contextlib.contextmanager
def reading(path: Path, most_megabytes: int) -> Iterator[str]:
    """Gives the file's text, and names the file in each error that is raised about it."""
    try:
        if path.stat().st_size > most_megabytes * 2**20:
            raise EnvError(f"it is larger than the limit of {most_megabytes} MB.")
        yield path.read_text("utf-8-sig")
    except UnicodeError:
        raise EnvError(f"{path} is not text in UTF-8. Save it as CSV in UTF-8.") from None
    except (EnvError, csv.Error) as error:
        raise EnvError(f"Cannot use {path}: {error}") from None


def read_table(text: str, wanted: Sequence[str], needed: str) -> Table:
    """The first of `wanted` is `time`. `needed` tells a user which columns there must be."""
    if not (start := find_header(text)):
        raise EnvError(f"it needs a header with the columns {needed}.")
    lines = lines_of(text[start.start() :], text.count("\n", 0, start.start()))
    _, header = next(lines)
    keys = [re.sub(r"\s[(\[].*", "", name).strip("# \t\xa0").casefold() for name in header]
    if twice := [name for name in wanted if keys.count(name.casefold()) > 1]:
        raise EnvError(f"it has two columns named {twice[0]}.")
    places = {name: keys.index(name.casefold()) for name in wanted if name.casefold() in keys}
    if "time" not in places:
        raise EnvError("it has no column named time.")
    rows = []
    for line, cells in lines:
        if any(cells[len(header) :]):
            raise EnvError(f"line {line} has more cells than the header.")
        if cells != header:
            cells += [""] * (len(header) - len(cells))
            rows.append(np.array([number(cells[at], name, line) for name, at in places.items()]))
    is_given = np.isin(wanted, list(places))
    table = np.zeros((len(rows), len(wanted)))
    table[:, is_given] = np.reshape(rows, (-1, len(places)))
    is_given[1:] &= ~np.isnan(table[:, 1:]).all(0) | (not rows)  # An empty column counts as none.
    others = [name for place, name in enumerate(header) if place not in places.values()]
    given = [name for name, has in zip(wanted, is_given, strict=True) if has]
    return Table(table, is_given, sorted(given, key=places.__getitem__), others)


def find_header(text: str) -> re.Match[str] | None:
    # A title may come before the header, and a unit after a column's name.
    return re.search(
        r"""(?im)^(?=.*[,;\t])(.*[,;\t])?[ "#]*time *([(\[].*)?[ "]*([,;\t]|$)""", text
    )


def lines_of(text: str, lines_above: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that is not empty."""
    # Between decimal commas there is one semicolon or tab less.
    first = re.sub(r"(?<=\d),(?=\d+([;\t]|$))", "", text.lstrip().partition("\n")[0])
    delimiter = max(",;\t", key=first.count) if re.search("[,;\t]", first) else " "
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if "".join(cells).strip():
            yield lines_above + reader.line_num, cells


def number(cell: str, name: str, line: int) -> float:
    try:
        return float(cell.replace(",", ".").replace("\u2212", "-").strip() or "nan")
    except ValueError:
        raise EnvError(f"in line {line}, {name} is {cell[:40]!r}, and no number.") from None
