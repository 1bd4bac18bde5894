"""The kinds of value that settings and tasks' arguments take, their marks, and their errors."""

import dataclasses
import datetime
import numbers
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from configs.built_in import NETWORKS
from configs.errors import nearest

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'\u2019\s])\d{3}(\1\d{3})*")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_ONE_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_PLAINER_REASONS = {
    "int_from_float": "it must be a whole number, such as 64 or 1e6",
    "model_type": "it must map names to values",
}


@dataclasses.dataclass(frozen=True)
class Structural:
    """Marks a setting that shapes the checkpoint, so that a resumed run cannot change it.

    Fine-tuning takes it over from the parent, and likewise a task's argument with this mark.
    """


@dataclasses.dataclass(frozen=True)
class Needs:
    """Marks a setting or an argument that has an effect only on a condition."""

    condition: str  # The words after "no effect unless".
    holds: Callable[[Any], object]  # Gets the whole config, or all of the task's arguments.
    is_cap: bool = False  # A value that is cut short misleads even in one cell of a grid.
    is_stored: bool = False  # Every run stores a value, so only one that the user gives counts.

    @classmethod
    def equal(cls, key: str, value: object) -> Self:
        typed = "null" if value is None else str(value).lower()
        return cls(f"{key} is {typed}", lambda whole: getattr(whole, key) == value)

    @classmethod
    def positive(cls, key: str) -> Self:
        return cls(f"{key} is above 0", lambda whole: getattr(whole, key))


def unmet_needs(part: BaseModel, key: str, whole: BaseModel) -> Iterator[Needs]:
    """The conditions on a field of `part` that do not hold for `whole`."""
    marks = type(part).model_fields[key].metadata
    return (mark for mark in marks if isinstance(mark, Needs) and not mark.holds(whole))


def explain(error: ValidationError) -> tuple[tuple[int | str, ...], str]:
    """Where the first fault lies, and the words that follow its name in a message."""
    fault: Mapping[str, Any] = error.errors()[0]
    place, value = fault["loc"], fault["input"]
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    if not place:
        return place, reason
    if fault["type"] == "missing":
        return place, "is missing."
    if place[-1] == "[key]":
        return place[:-2], (
            f"has {reprlib.repr(value)} where a name belongs. Within {{braces}} every comma "
            "starts a new entry, so write numbers with a decimal point."
        )
    if isinstance(value, datetime.date):
        return place, f"holds the date {value}. If it is text, put it in quotes."
    reason = _PLAINER_REASONS.get(fault["type"], reason).removesuffix(".")
    if fault["type"] == "literal_error":
        reason += "." + nearest(value, re.findall("'(.*?)'", fault["ctx"]["expected"]))
    ending = "" if reason.endswith((".", "?")) else "."
    return place, f"cannot be {reprlib.repr(value)}: {reason}{ending}"


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and value == value


def read_number(text: str, whole: bool) -> float:
    """A number as people type it, perhaps with grouped thousands or a decimal comma."""
    group = _ONE_GROUP.fullmatch(text := text.strip())
    if group and group[1] == ("." if whole else ","):
        small, large = float(text.replace(",", ".")), text.replace(group[1], "")
        raise ValueError(f"{text} may mean {small:g} or {large}, so write one of those")
    if (grouped := _GROUPED.fullmatch(text)) and (whole or not group):
        text = text.replace(grouped[1], "")
    try:
        return float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        example = "a whole number, such as 64 or 1e6" if whole else "a number, such as 0.99 or 3e-4"
        raise ValueError(f"it must be {example}") from None


def _number(value: Any) -> Any:
    """Left to itself, pydantic would read `true` as the number 1."""
    if not is_number(value):
        raise ValueError(f"it must be a{' finite' * isinstance(value, float)} number")
    return value


def _split_layers(value: Any) -> Any:
    if isinstance(value, str):
        if re.search(r"\d[,\s]0\d", value):
            raise ValueError("commas and spaces separate layers, so write 1024 and not 1,024")
        value = re.findall(r"[^,\s]+", value.strip("()[] "))
    if isinstance(value, list):
        return [read_number(size, whole=True) if isinstance(size, str) else size for size in value]
    return [value] if isinstance(value, int | float) else [] if value is None else value


def _split_names(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def _check_network(name: str) -> str:
    if name not in NETWORKS and ":" not in name:
        choices = ", ".join(NETWORKS)
        raise ValueError(f"it must be {choices} or FILE.py:CLASS.{nearest(name, NETWORKS)}")
    return name


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"it is not a regular expression ({error})") from None
    return pattern


NUMERIC = BeforeValidator(_number)
Number = Annotated[float, Field(allow_inf_nan=False), NUMERIC]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), NUMERIC]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), NUMERIC]
Fraction = Annotated[NonNegative, Field(le=1)]
Integer = Annotated[int, NUMERIC]
Count = Annotated[int, Field(ge=1, lt=2**31), NUMERIC]
Steps = Annotated[int, Field(ge=1, lt=2**62), NUMERIC]
Layers = Annotated[tuple[Count, ...], BeforeValidator(_split_layers), Structural()]
Names = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_split_names)]
NetworkName = Annotated[str, AfterValidator(_check_network)]
Pattern = Annotated[str, AfterValidator(_check_pattern)]
