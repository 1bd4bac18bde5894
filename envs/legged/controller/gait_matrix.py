"""Works a gait out for a body's joints. `Controller` says how the matrix is used."""

from collections.abc import Sequence

import numpy as np

from envs.legged.controller.arguments import GaitArguments
from envs.legged.controller.gaits import Gait
from envs.legged.robot.body import Body

# In leg lengths. A sole's tilt counts as much as a miss by this times the angle.
_TILT_LEVER = 0.15


def couplings(gait: Gait, legs: Sequence[str], is_varied: bool) -> tuple[np.ndarray, np.ndarray]:
    """How the legs share lifts and sweeps, with a row for each leg and a column for each signal.

    Legs in one phase share a lift, and those half a stride apart a sweep, with opposite signs.
    If the gait is varied, they share nothing.
    """
    if is_varied:
        return np.eye(len(legs)), np.eye(len(legs))
    phases = np.array([gait.phases[leg] for leg in legs])
    lifts, sweeps = (np.equal.outer(each, np.unique(each)) for each in (phases, phases % 0.5))
    return 1.0 * lifts, sweeps * np.where(phases < 0.5, 1.0, -1.0)[:, None]


def raising_matrix(body: Body, arguments: GaitArguments) -> np.ndarray:
    """The joints' radians for each metre by which a foot is raised, with a column for each foot."""
    legs = range(len(body.legs))
    raised = np.concatenate([_inverse(body.jacobian(leg), arguments)[:, 2] for leg in legs])
    return body.padded(raised[:, None] * np.repeat(np.eye(len(legs)), body.joints_per_leg, 0))


def gait_matrix(body: Body, arguments: GaitArguments) -> np.ndarray:
    """Works the gait out for the joints, by the legs' Jacobians in the standing pose."""
    gait, count = arguments.usual_gait, len(body.legs)
    lifts, sweeps = couplings(gait, body.legs, bool(arguments.gaits))
    # A leg sheds its load as it swings, and the others share that load.
    loads = np.where(lifts, -1, lifts.sum(0) / np.maximum(count - lifts.sum(0), 1))
    if arguments.gaits:  # Legs that swing together would hand a part of it to each other.
        loads *= (count - 1) / (count / 2)

    stiffness = arguments.per_joint("stiffness")
    quarter_stride, turn_stride = 0.25 / gait.frequency, arguments.turn_stride or 1.0
    rows = []
    for leg, (x, y, _) in enumerate(body.feet - body.feet.mean(0)):
        lift = np.outer([0, 0, arguments.step_height], lifts[leg])
        travel = np.array([[1, 0, -y * turn_stride], [0, 1, x * turn_stride], [0, 0, 0]])
        reach = np.kron(sweeps[leg], quarter_stride * travel)
        jacobian = body.jacobian(leg)
        if body.has_soles:
            raised, strides = _with_level_sole(body, leg, travel, arguments)
            row = np.hstack(
                [np.outer(raised, lifts[leg]), np.kron(sweeps[leg], quarter_stride * strides)]
            )
        else:
            row = _inverse(jacobian, arguments) @ np.hstack([lift, reach])
        sag = -jacobian[2] * body.weight / count / body.by_leg(stiffness)[leg]
        row[:, : lifts.shape[1]] += arguments.load_shift * np.outer(sag, loads[leg])
        rows.append(row)
    # The targets lie beyond the pose by as much as the weight will bend the joints.
    standing = body.pose + body.standing_torques() / stiffness
    return np.column_stack([standing, body.padded(np.vstack(rows))])


def _inverse(jacobian: np.ndarray, arguments: GaitArguments, share: float = 1.0) -> np.ndarray:
    """Its damping keeps a straight leg, or one with two joints, from asking for huge angles."""
    damping = share * (0.03 * arguments.leg_length) ** 2 * np.eye(jacobian.shape[1])
    return np.linalg.solve(jacobian.T @ jacobian + damping, jacobian.T)


def _with_level_sole(
    body: Body, leg: int, travel: np.ndarray, arguments: GaitArguments
) -> tuple[np.ndarray, np.ndarray]:
    """The changes of the angles that lift a flat foot, and that move it for each command."""
    weights = np.repeat([1, _TILT_LEVER * arguments.leg_length], 3)[:, None]

    def inverse(jacobian: np.ndarray) -> np.ndarray:
        return _inverse(weights * jacobian, arguments, 0.1) * weights.T

    angles = standing = body.by_leg(body.pose)[leg]
    goal, jacobian = body.foot_at(leg, standing)
    strides = inverse(jacobian) @ np.vstack([travel, np.diag([0, 0, 1])])
    goal[2, 3] += arguments.step_height
    for _ in range(10):  # The Jacobian of a nearly straight leg would lift it twice as high.
        pose, jacobian = body.foot_at(leg, angles)
        turn = np.cross(pose[:3, :3].T, goal[:3, :3].T).sum(0) / 2
        angles = angles + 0.7 * inverse(jacobian) @ np.concatenate([(goal - pose)[:3, 3], turn])
    return angles - standing, strides
