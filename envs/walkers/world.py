"""The physics settings and the floor that all walkers share."""

from pathlib import Path

import pybullet_data

from envs.bullet import pybullet

DATA = Path(pybullet_data.getDataPath())

STEP_SECONDS = 0.0165
SUBSTEPS = 4
SOLVER_ITERATIONS = 5
GRAVITY = 9.8
CONTACT_ERP = 0.9
FLOOR_FRICTION = 0.8
FLOOR_RESTITUTION = 0.5


def build_world(client: int) -> int:
    """Sets up the physics of a new server and returns the id of its floor."""
    pybullet.setGravity(0, 0, -GRAVITY, physicsClientId=client)
    pybullet.setDefaultContactERP(CONTACT_ERP, physicsClientId=client)
    pybullet.setPhysicsEngineParameter(
        fixedTimeStep=STEP_SECONDS,
        numSubSteps=SUBSTEPS,
        numSolverIterations=SOLVER_ITERATIONS,
        deterministicOverlappingPairs=1,
        physicsClientId=client,
    )
    (floor,) = pybullet.loadSDF(str(DATA / "plane_stadium.sdf"), physicsClientId=client)
    pybullet.changeDynamics(
        floor,
        -1,
        lateralFriction=FLOOR_FRICTION,
        restitution=FLOOR_RESTITUTION,
        physicsClientId=client,
    )
    return floor
