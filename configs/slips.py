"""What word processors and other countries' numbers do to a config, and what was meant by it."""

import json
import re

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from configs.errors import ConfigError, warn_once

OPENING_QUOTES = "\u201c\u201d\u201e\u2018\u2019\u201a\u00ab"
_CLOSING_QUOTES = "\u201c\u201d\u2018\u2019\u00bb"
_ODD_SPACE = "\u00a0\u2000-\u200a\u202f\u205f\u3000"
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_BLANK = f"[ {_ODD_SPACE}{_INVISIBLE}]"
# Where, after any blanks, a key or a value may start and end.
_STARTS = rf"(?:^|(?<=[,\[{{])|(?<=[-:])(?={_BLANK}))"
_ENDS = rf"(?={_BLANK}*+(?:[:,\]}}#]|$))"
_SLIP = re.compile(
    rf"{_STARTS}(?P<blanks>{_BLANK}*+)"
    r"""(?:(?P<quoted>"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')"""
    rf"|[{OPENING_QUOTES}](?P<curly>.{{0,1000}}?)[{_CLOSING_QUOTES}]{_ENDS}"
    r"|(?P<minus>[\u2212\u2013])(?=\.?\d))?"
    rf"|(?<!{_BLANK})(?P<trailing>{_BLANK}++){_ENDS}"
)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'\u2019\s])\d{3}(\1\d{3})*")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_ONE_POINT_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_TUPLE = re.compile(r"\([-+\d.eE\s]+,[-+\d.eE\s,]*\)")
_FREE_FORM = ("env_args", "network_args")


def tidied(line: str) -> str:
    """A line of YAML with plain quotes, minus signs and spaces where it has their look-alikes."""
    if line.isascii():
        return line
    content = line.rstrip("\r\n")
    return _SLIP.sub(_replacement, content) + line[len(content) :]


def unquoted(text: str) -> str:
    """`text` without curly quotes around it, which a shell leaves in place."""
    quoted = re.fullmatch(f"[{OPENING_QUOTES}](.*)[{_CLOSING_QUOTES}]", text)
    return quoted[1] if quoted else text


def number(text: str, whole: bool) -> str:
    """`text` as Python spells it, if it has grouped thousands or a decimal comma."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if whole and _ONE_POINT_GROUP.fullmatch(text):
        raise ValueError(_either(text))
    if grouped := _GROUPED.fullmatch(text):
        if not whole and _DECIMAL_COMMA.fullmatch(text):
            raise ValueError(_either(text))
        return text if _ONE_POINT_GROUP.fullmatch(text) else text.replace(grouped[1], "")
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text


def check(key: str, node: Node, whole: bool, origin: object) -> None:
    """Looks at a setting as it was typed, for the slips that YAML would read as something else."""
    if isinstance(node, MappingNode):
        for name, value in node.value:
            check(f"{key}.{name.value}", value, whole, origin)
    elif isinstance(node, SequenceNode):
        for each in node.value:
            check(key, each, whole, origin)
    elif isinstance(node, ScalarNode) and not node.style:
        text = node.value
        if whole and _ONE_POINT_GROUP.fullmatch(text):
            raise ConfigError(f"{origin}: setting '{key}' cannot be {text}: {_either(text)}.")
        if key.endswith("_layers") and re.fullmatch(r"0\d\d", text):
            raise ConfigError(f"{origin}: commas separate layers, so write 1024 and not 1,024.")
        if key.partition(".")[0] not in _FREE_FORM:
            return
        # Only the environment knows what it wants, and it may well be text.
        if _ONE_POINT_GROUP.fullmatch(text):
            if text.endswith(".000"):
                warn_once("%s is read as %g, but %s.", key, float(text), _either(text))
        elif any(form.fullmatch(text) for form in (_GROUPED, _DECIMAL_COMMA, _TUPLE)):
            warn_once(
                "%s is passed on as the text '%s'. Write a number with a decimal point and without "
                "commas or spaces, a list in [brackets], and text in quotes.",
                key,
                text,
            )


def _either(text: str) -> str:
    small, large = float(text.replace(",", ".")), re.sub(r"[.,]", "", text)
    return f"{text} may mean {small:g} or {large}, so write one of those"


def _replacement(slip: re.Match[str]) -> str:
    spaces = " " * len(re.sub(f"[{_INVISIBLE}]", "", slip["blanks"] or slip["trailing"] or ""))
    if slip["curly"] is not None:
        return spaces + json.dumps(slip["curly"], ensure_ascii=False)
    return spaces + ("-" if slip["minus"] else slip["quoted"] or "")
