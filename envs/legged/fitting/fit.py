"""From a URDF to the task's arguments."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from envs.arguments import check
from envs.errors import EnvError
from envs.legged.controller.gaits import LEGS, gait_for
from envs.legged.description import loops, repairs
from envs.legged.description.tree import Tree
from envs.legged.description.urdf import locate, read_urdf, reference_to
from envs.legged.fitting import anatomy, biped, checks
from envs.legged.fitting.facing import find_forward
from envs.legged.fitting.linkages import Linkages, with_joined_halves
from envs.legged.fitting.motors import STIFFNESS, sized_arguments
from envs.legged.fitting.rehearsal import Rehearsal, rehearse
from envs.legged.fitting.stance import Leg, standing_pose
from envs.legged.robot.arguments import MAX_SUBSTEPS, RobotArguments
from envs.legged.robot.body import Body, Scale, trunk_axes
from envs.legged.tasks.arguments import QuadrupedArguments
from envs.legged.tasks.assumptions import rounded

# Radians by which the legs lean outward, the feet's spread, and a multiple of the physics steps.
STANCES = ((0.12, 0.1, 1), (0.2, 0.1, 1))
# For robots that cannot step otherwise. Soft legs fold forward unless their feet are spread.
LAST_RESORTS = ((0.12, 0.2, 1), (0.12, 0.1, 2))
MOST_SPREAD = 0.25
LOAD_SHIFTS = (1.1, 1.6, 0.6)
# On one leg, a biped sags about that hip. If it sags far, its feet drift together and it limps.
HIP_FIRMNESS = (1.0, 1.6, 2.5)
ABOUT_AS_WELL = 0.6  # Of the time in the air that the feet have in the best pose.
FIRM_WAIST = 1.5  # Times the legs' largest gains. A softer one sways in time with the steps.
SLOW_STRIDE = 0.7  # Of the frequency that is usual for the size.
# Mass over the cube of the leg's length, in kg/m³. The A1 has 200, and a wrong unit 1,000 times
# more or less.
LEAST_BULK, MOST_BULK = 3, 20_000
_HALVES = (
    "The limbs lie side by side in pairs, so each pair was taken for one leg with joined ends. "
    "Its hips have motors, and its knees are passive."
)
_AT_HOME = "The robot stands in the home pose of its file."


@dataclasses.dataclass(frozen=True)
class Fit:
    env_args: dict[str, Any]
    body: Body
    notes: list[str]  # What was assumed or repaired.
    rehearsal: Rehearsal


def fit(
    urdf: str,
    forward: np.ndarray | None = None,
    up: np.ndarray | None = None,
    scale: float | None = None,
    mass: float | None = None,
    motors: Mapping[str, Any] | None = None,
) -> Fit:
    """`motors` has those of the task's arguments for the motors that the user gives."""
    path = locate(urdf)
    described = read_urdf(path, scale or 1.0)
    checks.check_radians(described)
    locked = [name for name, joint in described.joints.items() if joint.locked_at is not None]
    notes = checks.file_notes(described)
    if locked:
        notes.append(f"These joints are locked by equal limits, and stay so: {', '.join(locked)}.")
    linkages = Linkages(described)
    try:
        tree, limbs = _find_legs(linkages)
    except EnvError as error:
        raise EnvError(f"{error} {notes[-1]}" if locked else str(error)) from None
    if not described.loops and (joined := with_joined_halves(described, tree, limbs)):
        notes.append(_HALVES)
        described, linkages = joined, Linkages(joined, is_assembled=False)
        tree, limbs = _find_legs(linkages)
        # Such legs turn all the way round, so the side on which the file has them says nothing.
        up = anatomy.snapped(anatomy.find_up(tree, limbs)) if up is None else up
    repairs.check_size(described)
    for limb in limbs:
        checks.check_drivable(tree, limb)
    in_legs = [joint.name for limb in limbs for joint in limb.joints]
    checks.check_own_motors([described.joints[n] for n in in_legs + linkages.beside(in_legs)])

    up = anatomy.find_up(tree, limbs) if up is None else up
    is_known = True
    if forward is None:
        forward, is_known = find_forward(described, tree, limbs, up)
    if not is_known:
        notes.append("No names tell the head from the tail. If the guess is wrong, give --forward.")
    if abs(forward @ up) > 0.3:
        raise EnvError("The forward and up axes must be at a right angle. Give both.")
    robot: dict[str, Any] = {
        "urdf": reference_to(path),
        **{key: value for key, value in {"scale": scale, "mass": mass}.items() if value},
    }
    if len(limbs) == 2:
        waist = biped.waist(described, in_legs)

        def in_stance(posed: dict[str, Any], length: float) -> Fit:
            remarks = notes + _held_notes(described, posed, limbs, waist)
            return _best(
                candidate
                for firmness in HIP_FIRMNESS
                for candidate in _gaits(posed, length, remarks, motors or {}, [1.0], 1, firmness)
            )

        stances = _stances_on_soles(described, limbs, robot, forward, up)
        welded = _tallest(_lower_first_if_slow(itertools.starmap(in_stance, stances)))
        return _with_waist(welded, waist) if waist else welded
    legs, pose = _stand(linkages.opened, limbs, forward, up)
    leads = [leg.knee_lead(angles) for leg, angles in zip(legs, pose, strict=True)]
    # ROS has x forward. Failing that, most quadrupeds' knees point backward.
    if not is_known and forward[0] < 1 and min(leads) > 0.05:
        forward = -forward
        legs, pose = _stand(linkages.opened, limbs, forward, up)
    chains = [leg.names for leg in legs]
    joints = [chain + linkages.beside(chain) for chain in chains]
    if joints == chains and not legs[0].is_sprawled:
        rows = zip(legs, pose, strict=True)
        checks.check_knees([(leg.names[-1], leg.knee_lead(angles)) for leg, angles in rows])

    def in_pose(pose: list[np.ndarray]) -> dict[str, Any] | None:
        angles = linkages.close(_by_name(chains, pose))
        return angles and robot | _placed(described, joints, angles, forward, up)

    if not (upright := in_pose(pose)):
        raise EnvError("The legs' loops cannot close in a standing pose, within their limits.")
    notes += _held_notes(described, upright, limbs)
    return _best(_candidates(upright, in_pose, legs, notes, motors or {}))


def _find_legs(linkages: Linkages) -> tuple[Tree, list[anatomy.Limb]]:
    tree, _ = repairs.with_feet(linkages.opened.welded(linkages.opened.free_joints(), {}))
    return tree, anatomy.find_legs(tree, [name for name in tree.joints if linkages.beside([name])])


def _placed(
    described: Tree,
    legs: list[list[str]],
    angles: dict[str, float],
    forward: np.ndarray,
    up: np.ndarray,
) -> dict[str, Any]:
    """The arguments that say which joints move, and where all of them stand."""
    moving = [name for leg in legs for name in leg]
    passive = [name for name in moving if described.joints[name].is_passive]
    driven = [[name for name in leg if name not in passive] for leg in legs]
    if len(counts := {len(leg) for leg in driven}) > 1 or min(counts) < 2:
        raise EnvError("Every leg needs the same number of motors, and at least two.")
    others = [n for n, j in described.joints.items() if j.kind != "fixed" and n not in moving]
    placed = {
        "forward": _tidy(trunk_axes(forward, up)[0]),
        "up": _tidy(up),
        "joints": _by_leg(driven),
        "pose": _by_leg(_tidy(np.array([angles[name] for name in leg])) for leg in driven),
        "held": {name: _held_at(described, name, angles) for name in others},
    }
    # A loop outside the legs is held still with its joints.
    rings = [loop for loop in described.loops if loops.around(described, loop).intersection(moving)]
    if rings:
        placed["passive"] = {name: round(angles[name], 3) for name in passive}
        placed["loops"] = {
            f"loop_{number}": [
                part
                for link, point in zip(loop.links, loop.points, strict=True)
                for part in (link, (point.round(5) + 0.0).tolist())
            ]
            for number, loop in enumerate(rings, 1)
        }
    return placed


def _with_waist(welded: Fit, waist: list[str]) -> Fit:
    """No motor holds an upper body rigidly. A policy that never felt it give would shake it."""
    legs = welded.env_args
    gains = {key: rounded([FIRM_WAIST * max(legs[key])], 2)[0] for key in ("stiffness", "damping")}
    env_args = legs | {"extra_joints": dict.fromkeys(waist, {} if legs.get("servos") else gains)}
    body = Body(check(QuadrupedArguments, env_args))
    # The trunk is now the pelvis alone, which must shift farther to move the whole robot as much.
    upper, pelvis = (each.kilograms + legs["payload"][1] for each in (body.upper_body, body.trunk))
    (env_args["centre_shift"],) = rounded([legs["centre_shift"] * upper / pelvis], 2)
    return dataclasses.replace(welded, env_args=env_args, body=body)


def _held_notes(
    described: Tree, robot: dict[str, Any], limbs: list[anatomy.Limb], waist: Sequence[str] = ()
) -> list[str]:
    wheels = [joint.name for limb in limbs for joint in limb.end if joint.upper - joint.lower > 6]
    spare = [
        name
        for name in robot["held"]
        if name not in (*wheels, *waist) and described.joints[name].locked_at is None
    ]
    kinds = {
        "are wheels, and stay locked, so the robot walks on them": wheels,
        "carry the upper body, so the policy drives them too": waist,
        "belong to no leg, and are held still": spare,
    }
    return [f"These joints {kind}: {', '.join(names)}." for kind, names in kinds.items() if names]


def _until_even(candidates: Iterator[Fit]) -> Iterator[Fit]:
    for candidate in candidates:
        yield candidate
        if candidate.rehearsal.is_even:
            return


def _best(candidates: Iterator[Fit]) -> Fit:
    return max(
        _until_even(candidates),
        key=lambda each: (each.rehearsal.grade, each.rehearsal.is_even, each.rehearsal.score),
    )


def _tallest(ever_lower: Iterator[Fit]) -> Fit:
    """The first that steps about as well as any. A squat tires the knees for nothing."""
    fits = list(_until_even(ever_lower))
    grade = max(each.rehearsal.grade for each in fits)
    fits = [each for each in fits if each.rehearsal.grade == grade]
    lifts = np.array([each.rehearsal.stepped * min(each.rehearsal.air_shares) for each in fits])
    return fits[np.argmax(lifts >= ABOUT_AS_WELL * lifts.max())]


def _lower_first_if_slow(ever_lower: Iterator[Fit]) -> Iterator[Fit]:
    """A nearly straight knee must turn far to lift its foot, and a slow motor cannot do that."""
    tallest = next(ever_lower)
    usual = gait_for(tallest.body.legs).frequency * Scale.of(tallest.env_args["leg_length"], 1).rate
    if tallest.env_args["step_frequency"] < SLOW_STRIDE * usual:
        for lower in itertools.islice(ever_lower, 1):
            # If its commands are smaller, its motors are too weak for that pose.
            if lower.env_args["max_command"][0] >= tallest.env_args["max_command"][0]:
                yield lower
    yield tallest
    yield from ever_lower


def _candidates(
    robot: dict[str, Any],
    in_pose: Callable[[list[np.ndarray]], dict[str, Any] | None],
    legs: list[Leg],
    notes: list[str],
    motors: Mapping[str, Any],
) -> Iterator[Fit]:
    """Stances and gaits in the order of preference, each with how it fares in simulation."""
    leg_length = float(np.mean([leg.length for leg in legs]))
    upright = Body(RobotArguments(**robot))
    homes = [leg.home for leg in legs if leg.home is not None]
    if len(homes) == len(legs) and (at_home := in_pose(homes)):
        yield from _gaits(at_home, leg_length, [*notes, _AT_HOME], motors, LOAD_SHIFTS)
    # A trot balances only if the centre of mass is above the point where the diagonals cross.
    offset = upright.whole.centre[0] - upright.feet[:, 0].mean()
    ahead = np.clip(offset, -0.2 * leg_length, 0.2 * leg_length)
    usual = STIFFNESS * upright.weight * leg_length
    softness = max(usual / min(motors.get("stiffness", [usual])), 1.0)
    if upright.passive:
        softness = 0.0  # Legs that close a loop do not fold forward.
    has_stepped = False
    for stance in (*STANCES, *LAST_RESORTS):
        if has_stepped and stance in LAST_RESORTS:
            return
        splay, spread, finer = stance
        if pose := standing_pose(legs, ahead, splay, min(softness * spread, MOST_SPREAD)):
            robot = in_pose(pose) or robot
        for candidate in _gaits(robot, leg_length, notes, motors, LOAD_SHIFTS, finer):
            has_stepped |= candidate.rehearsal.stepped
            yield candidate


def _gaits(
    robot: dict[str, Any],
    leg_length: float,
    notes: list[str],
    motors: Mapping[str, Any],
    load_shifts: Sequence[float],
    finer: int = 1,
    firmness: float = 1.0,
) -> Iterator[Fit]:
    """One stance with each of the load shifts. `finer` multiplies the physics steps."""
    body = Body(RobotArguments(**robot))
    if not LEAST_BULK < body.whole.kilograms / leg_length**3 < MOST_BULK:
        raise EnvError(
            f"No robot has legs of {leg_length:.3g} m at {body.whole.kilograms:.3g} kg. A URDF "
            "is in metres and kilograms. Correct its lengths with --scale, as in --scale=0.1 for "
            "decimetres, or give its true mass with --mass."
        )
    sized, size_notes = sized_arguments(body, robot, leg_length, motors, firmness)
    sized["substeps"] = min(finer * sized["substeps"], MAX_SUBSTEPS)
    if reason := body.asymmetry():
        size_notes.append(f"The robot trains without mirror symmetry, because {reason}.")
    for load_shift in load_shifts:
        env_args = robot | sized | {"load_shift": load_shift}
        yield Fit(env_args, body, notes + body.repairs + size_notes, rehearse(env_args))


def _stand(
    described: Tree, limbs: list[anatomy.Limb], forward: np.ndarray, up: np.ndarray
) -> tuple[list[Leg], list[np.ndarray]]:
    turn = trunk_axes(forward, up)
    names = [[joint.name for joint in limb.joints] for limb in anatomy.in_order(limbs, turn)]
    tree = _with_legs(described, names, turn)
    legs = [Leg(tree, leg) for leg in names]
    if (pose := standing_pose(legs)) is None:
        raise _no_pose(forward, up)
    return legs, pose


def _stances_on_soles(
    described: Tree,
    limbs: list[anatomy.Limb],
    robot: dict[str, Any],
    forward: np.ndarray,
    up: np.ndarray,
) -> Iterator[tuple[dict[str, Any], float]]:
    """A biped's arguments with each of its poses, and the length of its legs."""
    turn = trunk_axes(forward, up)
    names = [[joint.name for joint in limb.joints] for limb in anatomy.in_order(limbs, turn)]
    names = [biped.without_toes(_with_legs(described, names, turn), leg) for leg in names]
    legs = [biped.SoledLeg(_with_legs(described, names, turn), leg) for leg in names]
    arms = biped.hanging_arms(described.welded(described.free_joints(), {}, turn), legs)

    def posed(pose: list[np.ndarray]) -> dict[str, Any]:
        return robot | _placed(described, names, {**arms, **_by_name(names, pose)}, forward, up)

    pose = None
    for pose in biped.balanced_poses(
        legs, lambda angles: Body(RobotArguments(**posed(angles))).whole.centre[0]
    ):
        checks.check_knees([leg.knee(angles) for leg, angles in zip(legs, pose, strict=True)])
        yield posed(pose), float(np.mean([leg.length for leg in legs]))
    if pose is None:
        raise _no_pose(forward, up)


def _with_legs(described: Tree, names: list[list[str]], turn: np.ndarray) -> Tree:
    return repairs.with_feet(described.welded([n for leg in names for n in leg], {}, turn))[0]


def _no_pose(forward: np.ndarray, up: np.ndarray) -> EnvError:
    return EnvError(
        f"No pose within the joints' limits puts the feet under the robot, with {_tidy(up)} "
        f"as up and {_tidy(forward)} as forward. If those are wrong, give --up and --forward."
    )


def _held_at(tree: Tree, name: str, angles: dict[str, float], seen: tuple[str, ...] = ()) -> float:
    """Where a joint is while the legs have these angles. A mimic joint follows its leader."""
    joint = tree.joints[name]
    if not joint.mimic or joint.locked_at is not None:
        return angles.get(name, joint.at_rest)
    leader, multiplier, offset = joint.mimic
    if leader not in tree.joints or leader in seen:
        raise EnvError(f"The joint {name!r} mimics {leader!r}, which is missing or mimics it back.")
    position = multiplier * _held_at(tree, leader, angles, (*seen, name)) + offset
    return min(max(round(position, 6), joint.lower), joint.upper)


def _by_name(legs: list[list[str]], pose: list[np.ndarray]) -> dict[str, float]:
    return dict(zip(np.ravel(legs).tolist(), np.ravel(pose).tolist(), strict=True))


def _by_leg(rows: Iterable[Any]) -> dict[str, Any]:
    listed = list(rows)
    return dict(zip(LEGS[len(listed)], listed, strict=True))


def _tidy(values: np.ndarray) -> list[float]:
    return (np.round(values, 3) + 0.0).tolist()
