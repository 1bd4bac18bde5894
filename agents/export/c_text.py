"""Spells numbers and users' text in C."""

import textwrap
from collections.abc import Iterable

import numpy as np

_TYPES = {"float32": ("float", "f"), "float64": ("double", ""), "int32": ("int32_t", "")}
# These could end a string or a comment, or begin an escape or a trigraph.
_MEANINGFUL = '"\\?*'


def constant_array(name: str, values: np.ndarray) -> str:
    """A definition with as many digits as bring back the same numbers."""
    kind, suffix = _TYPES[values.dtype.name]
    numbers = ", ".join(number + suffix for number in values.ravel().astype(str))
    return f"static const {kind} {name}[{values.size}] = {{\n{_wrapped(numbers)}\n}};"


def string(text: str) -> str:
    """A literal of the text's UTF-8 bytes, in ASCII so that every compiler reads it alike."""
    return _quoted(each if each.isascii() and _is_harmless(each) else _octal(each) for each in text)


def string_in_comment(text: str) -> str:
    """Like `string`, but the letters of every language stay readable."""
    return _quoted(each if _is_harmless(each) else _octal(each) for each in text)


def _is_harmless(character: str) -> bool:
    return character.isprintable() and character not in _MEANINGFUL


def _octal(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in character.encode(errors="surrogatepass"))


def _quoted(characters: Iterable[str]) -> str:
    return '"' + "".join(characters) + '"'


def _wrapped(numbers: str) -> str:
    return textwrap.fill(
        numbers, 100, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
    )
