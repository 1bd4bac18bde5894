"""The shapes of an MJCF link, turned so that in a URDF they keep their contacts just as long.

Bullet keeps a contact up to a distance that it derives from the link's bounding box, which the MJCF
loader pads. A URDF cannot pad the box, but can enlarge it by turns that change nothing else: each
capsule about its own axis and, for a robot in the x-z plane, the frame of inertia about y.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

URDF_MARGIN = 0.001  # What PyBullet adds around the bounding box of a link from a URDF.
MAX_TURN = math.pi / 4  # A box is widest here.
BISECTIONS = 24  # They leave an error of less than a nanometre in the contacts' distance.


class Capsule(NamedTuple):
    centre: np.ndarray  # From its link's centre of mass.
    rotation: np.ndarray  # Its third column is the capsule's axis.
    radius: float
    length: float  # A sphere has none.


def read(geom: ElementTree.Element, centre_of_mass: Sequence[float]) -> Capsule:
    def numbers(name: str) -> np.ndarray:  # The MJCF loader reads lists in single precision.
        return np.array(geom.attrib[name].split(), np.float32).astype(float)

    if geom.get("type") == "sphere":
        return Capsule(numbers("pos") - centre_of_mass, np.eye(3), float(geom.attrib["size"]), 0.0)
    if "fromto" not in geom.attrib:
        radius, half_length = numbers("size")
        rotation = _about_y(numbers("axisangle")[3])
        return Capsule(numbers("pos") - centre_of_mass, rotation, radius, 2 * half_length)
    start, end = numbers("fromto").reshape(2, 3)
    x, y, z = end - start
    rotation = _about_z(math.atan2(y, x)) @ _about_y(math.atan2(math.hypot(x, y), z))
    centre = (start + end) / 2 - centre_of_mass
    return Capsule(centre, rotation, numbers("size")[0], math.hypot(x, y, z))


def fit_box(
    capsules: list[Capsule], box: np.ndarray, is_planar: bool
) -> tuple[np.ndarray, list[Capsule]]:
    """Returns a frame of inertia and turned capsules whose box reaches as far as `box` does."""
    x, _, z = capsules[0].rotation[:, 2]
    low, high = 0.0, MAX_TURN
    for _ in range(BISECTIONS):
        turn = (low + high) / 2
        frame = _about_y(math.atan2(x, z) + turn) if is_planar else np.eye(3)
        turned = [each._replace(rotation=each.rotation @ _about_z(turn)) for each in capsules]
        low, high = (turn, high) if _reach(_box(turned, frame)) < _reach(box) else (low, turn)
    return frame, turned


def _box(capsules: list[Capsule], frame: np.ndarray) -> np.ndarray:
    """The lowest and the highest corner of the box that Bullet draws around them in a frame."""
    corners = []
    for centre, rotation, radius, length in capsules:
        half = np.abs(frame.T @ rotation) @ (radius, radius, radius + length / 2) + URDF_MARGIN
        corners += [centre @ frame - half, centre @ frame + half]
    return np.array([np.min(corners, axis=0), np.max(corners, axis=0)])


def _reach(box: np.ndarray) -> float:
    """How far from the origin the ball around a box extends."""
    low, high = box
    return (math.hypot(*(high - low)) + math.hypot(*(high + low))) / 2


def _about_y(angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])


def _about_z(angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
