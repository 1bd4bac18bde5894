"""Reads and writes YAML as plain data, within limits."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.representer import SafeRepresenter

from configs.errors import ConfigError

MAX_BYTES = 64 * 1024
MAX_VALUES = 10_000
MAX_DEPTH = 30

_TEXT = "tag:yaml.org,2002:str"
# To YAML 1.2 these are text, which an environment would take for true.
_WORDS = {"None": None} | {
    spelling: value
    for word, value in {"yes": True, "on": True, "no": False, "off": False}.items()
    for spelling in (word, word.title(), word.upper())
}


class _Constructor(SafeConstructor):
    def construct_text(self, node: ScalarNode) -> object:
        return node.value if node.style else _WORDS.get(node.value, node.value)


class _Representer(SafeRepresenter):
    def represent_text(self, text: str) -> ScalarNode:
        return self.represent_scalar(_TEXT, text, "'" if text in _WORDS else None)


_Constructor.add_constructor(_TEXT, _Constructor.construct_text)
_Representer.add_representer(str, _Representer.represent_text)


def read_source(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    if len(source) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than the limit of {MAX_BYTES // 1024} KiB.")
    return source


def compose(source: bytes | str, origin: object) -> Node | None:
    """Parses into nodes, whose tags are only text. `origin` names the source in messages."""
    with _explained(origin):
        root = YAML(typ="safe", pure=True).compose(source)
    pending = [(root, 0)]
    for _ in range(MAX_VALUES):
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise ConfigError(f"{origin} nests deeper than the limit of {MAX_DEPTH} levels.")
        if isinstance(node, SequenceNode):
            pending.extend((child, depth + 1) for child in node.value)
        elif isinstance(node, MappingNode):
            pending.extend((child, depth + 1) for pair in node.value for child in pair)
        if not pending:
            return root
    raise ConfigError(f"{origin} expands to more than the limit of {MAX_VALUES:,} values.")


def parse(source: bytes | str, origin: object) -> Any:
    root = compose(source, origin)
    if root is None:
        return None
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    with _explained(origin):
        return yaml.constructor.construct_document(root)


def dump(values: Mapping[str, Any]) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    text = io.StringIO()
    yaml.dump(dict(values), text)
    return text.getvalue()


@contextlib.contextmanager
def _explained(origin: object) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", YAMLWarning)  # An anchor may be defined twice.
            yield
    except MarkedYAMLError as error:
        problem = str(error.problem).partition(" with value ")[0]
        if "'\\t'" in problem:
            problem = "found a tab; YAML takes spaces"
        raise ConfigError(f"{origin}, line {error.problem_mark.line + 1}: {problem}.") from None
    except YAMLError as error:
        raise ConfigError(f"{origin} is not YAML in UTF-8: {str(error).splitlines()[0]}") from None
    except (ValueError, TypeError, KeyError) as error:
        raise ConfigError(f"{origin} has a value that cannot be read: {error}") from None
    except RecursionError:
        raise ConfigError(f"{origin} nests deeper than the limit of {MAX_DEPTH} levels.") from None
