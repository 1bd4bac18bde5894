"""What a run keeps of a legged task, and how far its controller holds under other arguments."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lxml import etree

from configs import kept_files
from configs.kept_files import FOLDER, Kept, name_for
from envs.arguments import check
from envs.errors import EnvError
from envs.legged.controller.data import Controller
from envs.legged.description.meshes import MeshFinder
from envs.legged.description.urdf import BUNDLED_FOLDER, locate, reference_to
from envs.legged.description.xml_file import read_robot_element
from envs.legged.robot.arguments import Role
from envs.legged.robot.body import Body
from envs.legged.tasks.arguments import QuadrupedArguments


def kept(arguments: QuadrupedArguments, controller: Controller) -> Kept:
    """`arguments` are the completed ones."""
    urdf, files = _packed(arguments.urdf)
    record = {
        "controller": controller.model_dump(mode="json"),
        "robot": urdf,
        "arguments": arguments.model_dump(mode="json", exclude={*arguments.names_with(Role.APART)}),
    }
    content = json.dumps(record, indent=1).encode() + b"\n"
    name = name_for("controller", ".json", content)
    values = arguments.model_dump(mode="json", exclude={"render_mode"})
    return Kept(values | {"urdf": urdf, "controller": f"{FOLDER}/{name}"}, files | {name: content})


def controller_for(
    body: Body, arguments: QuadrupedArguments, inputs: Sequence[str]
) -> tuple[Controller, list[str]]:
    """The stored controller if there is one, and the names of its parts that are not as stored.

    A part is worked out anew only if the arguments, changed as they are, would change it.
    """
    fresh = Controller.of(body, arguments, inputs)
    if not arguments.controller:
        return fresh, []
    stored, _, before = _read(arguments)
    is_reordered = tuple(stored.get("joints", ())) != fresh.joints
    if is_reordered or _differing(before, arguments, arguments.names_with(Role.LAYOUT)):
        return fresh, list(Controller.model_fields)
    anew = _differing(Controller.of(body, before, inputs), fresh, list(Controller.model_fields))
    # A matrix is right only for the gait that it was worked out for.
    taken = {*anew, "gait"} if "gait_matrix" in anew else anew
    held = {name: part for name, part in stored.items() if name not in taken}
    return check(Controller, dict(fresh) | held), anew


def departures(arguments: QuadrupedArguments, anew: Sequence[str]) -> list[str]:
    """Says how the robot and the controller differ from those that were stored."""
    if not arguments.controller:
        return []
    _, robot, before = _read(arguments)
    hardware = ["urdf"] * (_packed(arguments.urdf)[0] != robot)
    hardware += _differing(before, arguments, arguments.names_with(Role.HARDWARE))
    if layout := _differing(before, arguments, arguments.names_with(Role.LAYOUT)):
        return [
            f"The run had another {', '.join(hardware + layout)}, so its controller does not "
            "apply, and a new one is worked out."
        ]
    notes = []
    if hardware:
        notes.append(
            f"This is not the robot of the run, which had another {', '.join(hardware)}. The "
            "controller and the motors' arguments stay the run's. To work one out for this robot, "
            "set it to null, as in env_args.controller=null or env_args.speed_limit=null."
        )
    if anew:
        notes.append(
            f"Your arguments change these parts of the run's controller: {', '.join(anew)}."
        )
    return notes


def _read(arguments: QuadrupedArguments) -> tuple[Mapping[str, Any], str, QuadrupedArguments]:
    """The stored controller's parts, and the robot and the arguments that it was stored with."""
    try:
        record = json.loads(Path(str(arguments.controller)).read_bytes())
        # An argument that is newer than the record had its default.
        others = {name: getattr(arguments, name) for name in arguments.names_with(Role.APART)}
        before = check(type(arguments), others | record["arguments"])
        return dict(record["controller"]), record["robot"], before
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise EnvError(
            f"{arguments.controller} is not a controller from a run's {FOLDER} folder: {error}"
        ) from None


def _differing(one: object, other: object, names: Sequence[str]) -> list[str]:
    return [name for name in names if getattr(one, name) != getattr(other, name)]


def _packed(urdf: str) -> tuple[str, dict[str, bytes]]:
    """How a run names the robot, and its files. One that comes with PyBullet needs none."""
    path = locate(urdf)
    if path.is_relative_to(BUNDLED_FOLDER):
        return reference_to(path), {}
    if kept_files.is_kept(urdf):
        return f"{FOLDER}/{path.name}", kept_files.read({"urdf": urdf})
    robot, files = read_robot_element(path), {}
    meshes = robot.xpath("link/*/geometry/mesh[@filename]")
    finder = MeshFinder(path.parent, [mesh.get("filename") for mesh in meshes])
    for mesh in meshes:
        try:
            file = finder.find(mesh.get("filename"))
            content = file.read_bytes()
        except (EnvError, OSError):  # A visual that the robot does without, here and from now on.
            del mesh.attrib["filename"]
        else:
            name = name_for("mesh", file.suffix.lower(), content)
            files[name] = content
            mesh.set("filename", name)
    content = etree.tostring(robot, encoding="utf-8") + b"\n"
    name = name_for("robot", ".urdf", content)
    return f"{FOLDER}/{name}", files | {name: content}
