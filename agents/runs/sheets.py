"""Reads a `metrics.csv`, also after a spreadsheet has saved it in its own way."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agents.runs.errors import RunError
from configs.errors import warn_once

_SEPARATORS = ",;\t|"
_OPTIONAL_COLUMNS = ("task/", "simulator/", "curriculum_level")
_PHASES = ("train", "eval")
_NEEDED = {"step", "phase", "mean_score"}
_MAX_TITLE_LINES = 50
# By decimal mark: a number whose thousands may be grouped.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{other}'\u2019\s]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"(e[-+]?\d+)?|[-+]?(nan|inf)",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_SCIENTIFIC = re.compile(r"[-+]?\d[.,]\d+[eE][-+]?\d+")  # Its mark cannot be a grouping.


class Sheet(NamedTuple):
    columns: list[str]
    rows: list[dict[str, str]]  # With numbers as Python spells them.


class _UnreadableError(Exception):
    pass


def read(path: Path, standard: Sequence[str]) -> Sheet:
    """The `standard` columns come first, whether or not the file has them."""
    try:
        return _parse(path.read_text("utf-8-sig"), standard, path)
    except OSError as error:
        raise RunError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text. Save it as CSV in UTF-8"
    except (_UnreadableError, csv.Error) as error:
        problem = f"{error}. Correct it"
    raise RunError(f"Cannot read {path}: {problem}, or move it out of the folder.")


def _parse(text: str, standard: Sequence[str], path: Path) -> Sheet:
    if not text.strip():
        return Sheet(list(standard), [])
    lines = io.StringIO(text).readlines()
    start, separator, header = _find_header(lines, standard)
    columns = list(dict.fromkeys([*standard, *filter(None, header)]))
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    table = {}
    for cells in reader:
        line, cells = start + reader.line_num, [cell.strip() for cell in cells]
        torn = len(cells) < len(header) and not lines[line - 1].endswith("\n")
        if not any(cells) or _names(cells, standard) == header:
            continue
        row = dict.fromkeys(columns, "") | dict(zip(header, cells, strict=False))
        row.pop("", None)
        row["phase"] = row["phase"].lower()
        if torn or not (row["phase"] in _PHASES or row["step"][:1].isdigit()):
            warn_once("Line %d of %s is not a whole row of results, and is left out.", line, path)
        elif any(cells[len(header) :]):
            raise _UnreadableError(f"line {line} has more cells than the header")
        elif row["phase"] not in _PHASES:
            raise _UnreadableError(f"line {line} has the phase {row['phase']!r}, not train or eval")
        else:
            table[line] = row
    numeric = [name for name in columns if name in standard or name.startswith(_OPTIONAL_COLUMNS)]
    numeric.remove("phase")
    rows = _with_plain_numbers(table, numeric, separator)
    return Sheet(columns, sorted(rows, key=lambda row: int(row["step"])))


def _find_header(lines: Sequence[str], standard: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, the separator and the columns' names."""
    for (number, line), separator in itertools.product(
        enumerate(lines[:_MAX_TITLE_LINES], 1), _SEPARATORS
    ):
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        names = _names(cells, standard)
        if set(names) >= _NEEDED:
            for name in filter(None, names):
                if names.count(name) > 1:
                    raise _UnreadableError(f"it has two columns named '{name}'")
            return number, separator, names
    raise _UnreadableError("no line names the columns step, phase and mean_score")


def _names(cells: Sequence[str], standard: Sequence[str]) -> list[str]:
    usual = (re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells)
    return [
        name if name in standard else cell.strip() for name, cell in zip(usual, cells, strict=True)
    ]


def _with_plain_numbers(
    table: dict[int, dict[str, str]], numeric: Sequence[str], separator: str
) -> list[dict[str, str]]:
    """One decimal mark must suit the whole file, which settles what 1.234 or 1,234 means."""
    readings, problems = [], []
    for mark in _NUMBERS:
        rows = []
        try:
            for line, row in table.items():
                rows.append(row | {name: _plain(name, row[name], mark, line) for name in numeric})
        except _UnreadableError as error:
            problems.append((len(rows), error))
            continue
        if separator == ",":
            return rows
        readings.append(rows)
    if not readings:
        raise max(problems, key=lambda problem: problem[0])[1]
    for line, first, second in zip(table, readings[0], readings[-1], strict=True):
        for name in numeric:
            if first[name] != second[name]:
                raise _UnreadableError(
                    f"'{table[line][name]}' in line {line} may be {first[name]} or {second[name]}"
                )
    return readings[0]


def _plain(name: str, cell: str, mark: str, line: int) -> str:
    if not cell and name != "step":
        return ""
    signed = cell.replace("\N{MINUS SIGN}", "-")
    if _SCIENTIFIC.fullmatch(signed):
        signed = re.sub(r"[.,]", mark, signed)
    if _NUMBERS[mark].fullmatch(signed):
        number = re.sub(rf"[^\w+{mark}-]", "", signed).replace(mark, ".")
        if name != "step":
            return number
        if float(number).is_integer():
            return str(int(float(number)))
    if name != "step" and any(form.fullmatch(signed) for form in _NUMBERS.values()):
        raise _UnreadableError(
            f"it mixes decimal points and commas, as with '{cell}' in line {line}"
        )
    kind = "a whole number" if name == "step" else "a number"
    raise _UnreadableError(f"line {line} has {cell!r} for {name}, which is not {kind}")
