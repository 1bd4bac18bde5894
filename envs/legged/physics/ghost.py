"""A pale copy of a robot that touches nothing, and shows where a clip has it."""

import dataclasses
from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from envs.bullet import pybullet
from envs.legged.description.loading import load_tree
from envs.legged.description.tree import Mass, Tree

COLOUR = (0.45, 0.75, 1.0, 1.0)
# Bullet places a body by its frame of inertia, and with this mass that is the link's own.
_MASS = Mass(1.0, np.zeros(3), np.eye(3))


class Ghost:
    """Each link is a body of its own, which no force moves."""

    def __init__(self, tree: Tree, client: int) -> None:
        self._client, self._bodies = client, {}
        for name, link in tree.links.items():
            if shapes := link.visuals or link.collisions:
                looks = tuple(dataclasses.replace(shape, colour=COLOUR) for shape in shapes)
                bare = dataclasses.replace(link, masses=(_MASS,), collisions=(), visuals=looks)
                self._bodies[name] = body = load_tree(Tree(name, {name: bare}, {}), client, True)
                pybullet.changeDynamics(body, -1, mass=0, physicsClientId=client)

    def place(self, poses: Mapping[str, np.ndarray]) -> None:
        for name, body in self._bodies.items():
            turn = Rotation.from_matrix(poses[name][:3, :3]).as_quat()
            pybullet.resetBasePositionAndOrientation(body, poses[name][:3, 3], turn, self._client)

    def remove(self) -> None:
        for body in self._bodies.values():
            pybullet.removeBody(body, self._client)
