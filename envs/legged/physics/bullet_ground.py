"""The ground in PyBullet."""

import functools

from envs.bullet import pybullet
from envs.legged.description.urdf import BUNDLED_FOLDER
from envs.legged.physics import PhysicsArguments
from envs.legged.physics.terrain import Blocks, Hills, Surface, patch_centre
from envs.quiet import silenced

_UPRIGHT = (0.0, 0.0, 0.0, 1.0)
_GROUND_COLOUR = (0.72, 0.76, 0.7, 1.0)


class Ground:
    """An unseen body bears the robot, and another is drawn, but only in episodes that are watched.

    PyBullet never frees a shape, so there is one for each kind and level, and rough ground gets
    new heights in place. Its picture cannot be changed so, and takes most of a reset to make.
    The window hangs on such shapes, so there one body does both, and rough ground is made anew.
    """

    def __init__(self, arguments: PhysicsArguments, client: int) -> None:
        self._client, self._leg_length = client, arguments.leg_length
        self._has_window = arguments.render_mode == "human"
        self._shapes: dict[tuple[str, int], int] = {}
        self._boxes: dict[tuple[str, int], list[int]] = {}  # Their visual shapes.
        self._unseen = pybullet.createVisualShape(
            pybullet.GEOM_BOX,
            halfExtents=(0.01, 0.01, 0.01),
            visualFramePosition=(0, 0, -1000),
            physicsClientId=client,
        )
        self._bodies: list[int] = []  # The one that bears, and then the one that is drawn.
        self.centre = 0.0, 0.0

    def lay(self, surface: Surface, friction: float) -> None:
        """Replaces the ground, and with it the contacts that Bullet remembers."""
        client, shapes, key = self._client, self._shapes, (surface.kind, surface.level)
        self.hide()
        if self._bodies:
            pybullet.removeBody(self._bodies.pop(), client)
        self._surface = surface
        if key not in shapes or surface.is_random:
            shapes[key] = self._new_shape(-1 if self._has_window else shapes.get(key, -1))
        self._shape = shapes[key]
        if self._has_window:
            body = self._drawn_body(self._shape)
        else:
            body = pybullet.createMultiBody(0, self._shape, self._unseen, physicsClientId=client)
        pybullet.changeDynamics(body, -1, lateralFriction=friction, physicsClientId=client)
        self._bodies = [body]
        self.move_to(0.0, 0.0)

    def resist_twisting(self, metres: float) -> None:
        body, client = self._bodies[0], self._client
        pybullet.changeDynamics(body, -1, spinningFriction=metres, physicsClientId=client)

    def show(self) -> None:
        if len(self._bodies) == 1 and not self._has_window:
            shape = self._new_shape() if self._surface.is_random else self._shape
            self._bodies.append(self._drawn_body(shape))
            pybullet.setCollisionFilterGroupMask(self._bodies[1], -1, 0, 0, self._client)
            self.move_to(*self.centre)

    def hide(self) -> None:
        if len(self._bodies) > 1:
            pybullet.removeBody(self._bodies.pop(), self._client)

    def follow(self, x: float, y: float) -> None:
        if (centre := patch_centre(self._surface, self.centre, x, y)) != self.centre:
            self.move_to(*centre)

    def move_to(self, x: float, y: float) -> None:
        self.centre = x, y
        # Bullet puts a height field's origin halfway up.
        z = self._surface.middle if isinstance(self._surface, Hills) else 0.0
        for body in self._bodies:
            pybullet.resetBasePositionAndOrientation(body, (x, y, z), _UPRIGHT, self._client)

    def _new_shape(self, earlier: int = -1) -> int:
        """Hills can put their heights into an `earlier` shape of the same size."""
        surface = self._surface
        if isinstance(surface, Hills):
            patch = surface.patch()
            return pybullet.createCollisionShape(
                pybullet.GEOM_HEIGHTFIELD,
                meshScale=[surface.cell, surface.cell, 1],
                heightfieldData=patch.T.ravel().tolist(),
                numHeightfieldRows=len(patch),
                numHeightfieldColumns=len(patch),
                replaceHeightfieldIndex=earlier,
                physicsClientId=self._client,
            )
        boxes = surface.boxes()
        return pybullet.createCollisionShapeArray(
            [pybullet.GEOM_BOX] * len(boxes),
            halfExtents=[halves for halves, _ in boxes],
            collisionFramePositions=[centre for _, centre in boxes],
            physicsClientId=self._client,
        )

    def _drawn_body(self, shape: int) -> int:
        client = self._client
        if self._surface.kind == "flat":
            return pybullet.createMultiBody(0, shape, self._tiles, physicsClientId=client)
        if not isinstance(self._surface, Hills):
            return self._drawn_blocks(self._surface, shape)
        body = pybullet.createMultiBody(0, shape, physicsClientId=client)
        pybullet.changeVisualShape(body, -1, rgbaColor=_GROUND_COLOUR, physicsClientId=client)
        return body

    def _drawn_blocks(self, surface: Blocks, shape: int) -> int:
        """A shape has only one colour, so each box is drawn as a link of its own."""
        if (key := (surface.kind, surface.level)) not in self._boxes:
            self._boxes[key] = [
                pybullet.createVisualShape(
                    pybullet.GEOM_BOX,
                    halfExtents=halves,
                    visualFramePosition=centre,
                    rgbaColor=[*(shade * part for part in _GROUND_COLOUR[:3]), 1],
                    physicsClientId=self._client,
                )
                for (halves, centre), shade in zip(surface.boxes(), surface.shades(), strict=True)
            ]
        links = {
            **dict.fromkeys(("Masses", "ParentIndices"), 0),
            **dict.fromkeys(("Positions", "InertialFramePositions", "JointAxis"), (0, 0, 0)),
            **dict.fromkeys(("Orientations", "InertialFrameOrientations"), _UPRIGHT),
            "CollisionShapeIndices": -1,
            "JointTypes": pybullet.JOINT_FIXED,
        }
        return pybullet.createMultiBody(
            *(0, shape, self._unseen),
            linkVisualShapeIndices=self._boxes[key],
            **{f"link{name}": [value] * len(self._boxes[key]) for name, value in links.items()},
            physicsClientId=self._client,
        )

    @functools.cached_property
    def _tiles(self) -> int:
        with silenced():
            return pybullet.createVisualShape(
                pybullet.GEOM_MESH,
                fileName=str(BUNDLED_FOLDER / "plane100.obj"),
                meshScale=[self._leg_length * 1.25] * 3,
                physicsClientId=self._client,
            )
