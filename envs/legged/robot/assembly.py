"""Checks that the joints and loops which a config names make legs, and puts those together."""

import itertools

import numpy as np

from configs.errors import nearest, warn_once
from envs.errors import EnvError
from envs.legged.description import loops, repairs
from envs.legged.description.outlines import lowest
from envs.legged.description.tree import Loop, Tree
from envs.legged.robot.arguments import RobotArguments


def check_joints(tree: Tree, robot: RobotArguments) -> None:
    moving = [name for name, joint in tree.joints.items() if joint.kind != "fixed"]
    rows = [zip(names, robot.pose[leg], strict=True) for leg, names in robot.joints.items()]
    named = [*itertools.chain(*rows), *robot.held.items(), *robot.passive.items()]
    extras = [name for name in robot.extra_joints if name not in robot.held]
    named += [(name, tree.joints[name].at_rest if name in moving else 0.0) for name in extras]
    names = [name for name, _ in named]
    for name, position in named:
        if name not in moving:
            raise EnvError(f"{robot.urdf} has no moving joint {name!r}.{nearest(name, moving)}")
        if names.count(name) > 1:
            raise EnvError(f"The joint {name!r} is named twice in joints, held and passive.")
        joint = tree.joints[name]
        if (name not in robot.held or name in robot.extra_joints) and joint.kind == "sliding":
            raise EnvError(f"The joint {name!r} slides, and a joint with a motor must turn.")
        is_bound = joint.mimic or joint.locked_at is not None
        if is_bound and name not in (*robot.held, *robot.passive):
            warn_once("%r has a motor, though its file locks it or ties it to another joint.", name)
        if not joint.lower - 1e-3 <= position <= joint.upper + 1e-3:
            raise EnvError(
                f"The joint {name!r} cannot be at {position}: "
                f"its limits are {joint.lower:.3f} and {joint.upper:.3f}."
            )


def named_loops(tree: Tree, robot: RobotArguments) -> tuple[Loop, ...]:
    if robot.loops and len(robot.joints) == 2:
        raise EnvError("A biped's legs cannot have loops.")
    found = [Loop(ends[::2], tuple(np.array(ends[1::2]))) for ends in robot.loops.values()]
    for link in (link for loop in found for link in loop.links if link not in tree.links):
        raise EnvError(f"{robot.urdf} has no link {link!r}.{nearest(link, tree.links)}")
    return tuple(found)


def joints_by_leg(tree: Tree, robot: RobotArguments) -> list[list[str]]:
    """Each leg's driven and passive joints, from the trunk outward and chain by chain."""

    def path_to(name: str) -> list[str]:
        path = tree.path(tree.joints[name].child)  # A waist may lie between the root and the legs.
        return [joint.name for joint in path if joint.name not in robot.extra_joints]

    rings, legs = [loops.around(tree, loop) for loop in tree.loops], []
    for _, driven in sorted(robot.joints.items()):
        members = set(driven)
        for ring in rings * len(rings):  # A loop may be tied to the leg only through another.
            members |= ring if ring & members else set()
        names = dict.fromkeys(
            name
            for end in (*driven, *(name for name in tree.joints if name in members))
            for name in path_to(end)
        )
        is_chain = path_to(driven[-1]) == [*driven]
        is_looped = any(ring & members for ring in rings)
        if not (names.keys() <= {*driven, *robot.passive} if is_looped else is_chain):
            raise EnvError(f"The joints {', '.join(driven)} do not lead from the trunk to a foot.")
        legs.append(list(names))
    for name in robot.passive:
        if not any(name in ring for ring in rings) or sum(name in leg for leg in legs) != 1:
            raise EnvError(f"The passive joint {name!r} must lie on a loop of one leg.")
    return legs


def following(
    tree: Tree, poses: dict[str, np.ndarray], driven: list[str], robot: RobotArguments
) -> np.ndarray:
    """How far each passive joint turns with each driven one."""
    size = repairs.span(tree)
    gaps = np.linalg.norm(loops.gaps(tree, poses).reshape(-1, 3), axis=1)
    if gaps.max() > 0.002 * size:
        raise EnvError(
            f"The loop {list(robot.loops)[gaps.argmax()]!r} stays open by {gaps.max():.2g} m in "
            "the pose. Check its points, and the angles under passive."
        )
    motors, others = (
        loops.gap_jacobian(tree, poses, names) for names in (driven, [*robot.passive])
    )
    shares = -np.linalg.pinv(others, 1e-3) @ motors
    if np.abs(others @ shares + motors).max() > 0.01 * size:
        raise EnvError("A loop has too few passive joints, so its motors would fight each other.")
    if np.linalg.matrix_rank(others, 1e-3 * size) < len(robot.passive):
        raise EnvError("A loop's passive joints can swing while its motors stand still.")
    return shares


def bearing(
    tree: Tree, poses: dict[str, np.ndarray], leg: list[str], robot: RobotArguments
) -> list[str]:
    """A chain stands on its last link, and a leg with loops on those that reach lowest."""
    if not robot.passive.keys() & leg:
        return leg[-1:]
    links = [tree.links[tree.joints[name].child] for name in leg]
    heights = np.array([lowest(link, poses[link.name]) for link in links])
    is_low = heights <= heights.min() + 0.03 * repairs.span(tree)
    return [leg[index] for index in np.argsort(heights.round(3), kind="stable") if is_low[index]]
