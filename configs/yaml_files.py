"""Reads and writes YAML as plain data, within limits."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from configs.errors import ConfigError

MAX_BYTES = 64 * 1024
MAX_VALUES = 10_000
MAX_DEPTH = 30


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
    with _explained(origin):
        return YAML(typ="safe", pure=True).constructor.construct_document(root)


def dump(values: Mapping[str, Any]) -> str:
    yaml = YAML(typ="safe", pure=True)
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
    except (YAMLError, ValueError, TypeError) as error:
        raise ConfigError(f"{origin} is not YAML in UTF-8: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise ConfigError(f"{origin} nests deeper than the limit of {MAX_DEPTH} levels.") from None
