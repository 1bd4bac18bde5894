"""Checks of constructor arguments. Each error names the keyword that it was given."""

import numbers


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and value == value


def require_number(**arguments: float) -> None:
    for name, value in arguments.items():
        if not is_number(value):
            raise ValueError(f"{name} must be a number, not {value!r}.")


def require_non_negative(**arguments: float) -> None:
    for name, value in arguments.items():
        if not is_number(value) or not 0 <= value < float("inf"):
            raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")


def require_positive(**arguments: float) -> None:
    for name, value in arguments.items():
        if not is_number(value) or value <= 0:
            raise ValueError(f"{name} must be a number above 0, not {value!r}.")


def require_count(**arguments: int) -> None:
    for name, value in arguments.items():
        if not (is_number(value) and isinstance(value, numbers.Integral) and value >= 1):
            raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")


def require_flag(**arguments: bool) -> None:
    for name, value in arguments.items():
        if value not in (True, False):
            raise ValueError(f"{name} must be true or false, not {value!r}.")
