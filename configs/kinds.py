"""The kinds of value that settings take, and the marks that a setting can carry."""

import contextlib
import dataclasses
import re
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field

from configs import ambiguity
from configs.built_in import NETWORKS
from configs.errors import nearest


@dataclasses.dataclass(frozen=True)
class Structural:
    """Marks a setting that shapes the checkpoint, so that a resumed run cannot change it."""


@dataclasses.dataclass(frozen=True)
class OnlyWith:
    """Marks a setting that has no effect unless a condition on the whole config holds."""

    condition: str  # In words, which follow "unless".
    holds: Callable[[Any], object]

    @classmethod
    def equal(cls, key: str, value: object) -> Self:
        typed = "null" if value is None else str(value).lower()
        return cls(f"{key} is {typed}", lambda config: getattr(config, key) == value)

    @classmethod
    def positive(cls, key: str) -> Self:
        return cls(f"{key} is above 0", lambda config: getattr(config, key))


def _read_number(value: Any, whole: bool = False) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return ambiguity.number(value.strip(), whole) if isinstance(value, str) else value


def _read_integer(value: Any) -> Any:
    value = _read_number(value, whole=True)
    if isinstance(value, str) and "e" in value.lower():
        with contextlib.suppress(ValueError):
            return float(value)
    return value


def _split_layers(value: Any) -> Any:
    if isinstance(value, str):
        if re.search(r"\d[,\s]0\d", value):
            raise ValueError("commas and spaces separate layers, so write 1024 and not 1,024")
        return [size for size in re.split(r"[,\s]+", value.strip("()[] ")) if size]
    if isinstance(value, int | float):
        return [value]
    return [] if value is None else value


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


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_read_number)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Integer = Annotated[int, BeforeValidator(_read_integer)]
Count = Annotated[Integer, Field(ge=1, lt=2**31)]
Steps = Annotated[Integer, Field(ge=1, lt=2**62)]
Layers = Annotated[tuple[Count, ...], BeforeValidator(_split_layers), Structural()]
Names = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_split_names)]
NetworkName = Annotated[str, AfterValidator(_check_network)]
Pattern = Annotated[str, AfterValidator(_check_pattern)]
