"""PyBullet draws a robot, whichever simulator moves it, so filming needs no OpenGL."""

from envs.bullet.pictures import forget_floor
from envs.legged.physics import Physics, PhysicsArguments, Placement, State
from envs.legged.physics.bullet import BulletPhysics
from envs.legged.physics.bullet_world import World
from envs.legged.physics.terrain import Surface
from envs.legged.robot.body import Body


class Drawing:
    """Shows the first robot of a `Physics`, in its own world or in one that is posed like it."""

    def __init__(self, body: Body, arguments: PhysicsArguments) -> None:
        self._body, self._arguments = body, arguments
        self._world: World | None = None
        self._is_posed = self._has_ground = False

    @property
    def is_open(self) -> bool:
        return self._world is not None

    def world(
        self, physics: Physics | None, state: State | None = None, surface: Surface | None = None
    ) -> World:
        if isinstance(physics, BulletPhysics):
            self._world = physics.worlds[0]
        elif self._world is None:
            self._world, self._is_posed = World(self._body, self._arguments), True
        if self._is_posed and state and surface:
            if not self._has_ground:
                self._world.ground.lay(surface, friction=1.0)
                self._has_ground = True
            placement = Placement(state.position, state.roll_pitch_yaw, state.angles)
            self._world.place(placement, state.passive.tolist())
            self._world.ground.follow(*state.position[:2])
        return self._world

    def forget_ground(self) -> None:
        self._has_ground = False
        if self._world:
            forget_floor(self._world.client)

    def close(self) -> None:
        if self._world and self._is_posed:
            self._world.close()
        self._world, self._has_ground = None, False
