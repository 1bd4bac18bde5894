"""Opens a URDF as XML, within limits."""

import xml.sax
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder

import defusedxml.sax

from configs.errors import nearest
from envs.errors import EnvError

MAX_BYTES = 2 * 2**20


class _Builder(xml.sax.ContentHandler):
    """ElementTree's own parser would refuse the undeclared prefixes of old Gazebo tags."""

    def __init__(self) -> None:
        super().__init__()
        self.tree = TreeBuilder()

    def startElement(self, name: str, attrs: Any) -> None:
        self.tree.start(name, dict(attrs))

    def endElement(self, name: str) -> None:
        self.tree.end(name)


def read_robot_element(path: Path) -> Element:
    if not path.is_file():
        siblings = [str(file) for file in path.parent.glob("*.urdf")]
        raise EnvError(f"There is no file {path}.{nearest(path, siblings)}")
    if path.stat().st_size > MAX_BYTES:
        raise EnvError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB for a URDF.")
    builder = _Builder()
    try:
        defusedxml.sax.parseString(path.read_bytes().lstrip(), builder)
    except defusedxml.DefusedXmlException:
        raise EnvError(
            f"{path} declares XML entities or refers to other documents, which is not allowed."
        ) from None
    except (xml.sax.SAXParseException, ValueError, LookupError) as error:
        reason = str(error).replace("<unknown>:", "line ")
        raise EnvError(f"{path} is not a URDF: it is not well-formed XML ({reason}).") from None
    root = builder.tree.close()
    if root.tag != "robot":
        raise EnvError(f"{path} is not a URDF: it starts with <{root.tag}>, and not <robot>.")
    if _has_macros(root):
        raise EnvError(
            f"{path} is a xacro file that has not been expanded. "
            "Expand it first, as in: xacro robot.xacro > robot.urdf"
        )
    return root


def _has_macros(root: Element) -> bool:
    used = [each for part in root if part.tag in ("link", "joint") for each in part.iter()]
    return any(each.tag.startswith("xacro:") for each in root.iter()) or any(
        "${" in value or "$(arg" in value for each in used for value in each.attrib.values()
    )
