"""Lets a robot stand and step in place in simulation, without a policy.

No biped balances that way, so a hand keeps it over its feet, and bears none of its weight.
"""

import contextlib
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from envs.legged.controller.crouch import crouch_of
from envs.legged.description.tree import turning
from envs.legged.robot.arguments import RobotArguments
from envs.legged.robot.body import GRAVITY, Body
from envs.legged.tasks.assumptions import rounded
from envs.legged.tasks.definition import Observation
from envs.legged.tasks.view import QuadrupedEnv

STANDING_SECONDS, STEPPING_SECONDS, TURNING_SECONDS = 2.0, 6.0, 3
HARDLY_TURNING = 0.3  # Of the largest turning command.
_CALM = {
    "friction": 0.9,
    "latency": 0.01,
    "twist_friction": 0,
    "catch_rate": 0,
    **dict.fromkeys(("trunk_mass", "motor_strength", "motor_variation"), 1),
    **dict.fromkeys(("push_speed", "payload", "centre_shift", "zero_error", "dead_zone"), 0),
}
_HAND_SHARE = 0.5  # Of the error in the velocity, which the hand removes in each period.
_VIEWS = ((0, -5), (50, -25))  # Degrees from the robot's right toward its front, and of pitch.


@dataclasses.dataclass(frozen=True)
class Rehearsal:
    stood: bool
    height: float  # Of the trunk's centre of mass, at the end of standing.
    tilt: float  # In degrees.
    kept_up: bool  # Whether it stood, and did not fall while stepping.
    air_shares: tuple[float, ...]  # Of each foot while stepping, each left one before its twin.
    score: float  # The sum of the rewards for stepping.

    @property
    def limps(self) -> bool:
        sideways = np.ptp(np.reshape(self.air_shares, (-1, 2)), axis=1).max()
        return self.kept_up and bool(sideways > 0.15 or np.ptp(self.air_shares) > 0.35)

    @property
    def stepped(self) -> bool:
        return self.kept_up and min(self.air_shares) > 0.1 and not self.limps

    @property
    def is_even(self) -> bool:
        # On more legs, the front feet may be in the air for longer than the hind ones.
        least, spread = (0.25, 0.07) if len(self.air_shares) == 2 else (0.3, 0.13)
        return self.stepped and min(self.air_shares) > least and np.ptp(self.air_shares) < spread

    @property
    def grade(self) -> tuple[bool, ...]:
        return self.stood, self.kept_up, self.stepped


def rehearse(env_args: Mapping[str, Any]) -> Rehearsal:
    with _make(env_args) as env:
        names = env.observation_names["privileged"]
        planned = env.reset(seed=0)[0]["privileged"][names.index("trunk_height")]
        observation, fell, contacts, score = _play(env, STANDING_SECONDS)
        state = dict(zip(names, observation["privileged"].tolist(), strict=True))
        height, tilt = state["trunk_height"], math.acos(min(-state["true_gravity_z"], 1.0))
        is_upright = not fell and tilt < math.radians(10) and height > 0.8 * planned
        if stood := bool(is_upright and contacts[-10:].any(0).all()):
            _, fell, contacts, score = _play(env, STEPPING_SECONDS)
    air_shares = tuple((1 - contacts.mean(0)).tolist())
    return Rehearsal(stood, height, math.degrees(tilt), stood and not fell, air_shares, score)


def shortcomings(env_args: Mapping[str, Any]) -> list[str]:
    """Notes on a robot that cannot rise from its belly, or can hardly turn."""
    notes, asked = [], env_args["max_command"][2]
    with _make(env_args, turn=asked) as env:
        body, given = env.body, env.arguments
        if body.has_soles:  # It starts from standing, and the hand would decide its turns.
            return []
        env.reset(seed=0)
        _play(env, STANDING_SECONDS + 1)
        headings = []
        for _ in range(TURNING_SECONDS * 10):
            headings.append(env.heading)
            _play(env, 0.1)
    rate = np.diff(np.unwrap(headings)).mean() * 10
    if rate < HARDLY_TURNING * asked:
        notes.append(
            f"Without a policy it turned at {max(rate, 0):.2f} rad/s when asked for {asked:g}, so "
            "it may hardly turn after training either."
        )
    crouch = crouch_of(body)
    stages = [_posed(body, given, angles) for angles in np.linspace(crouch, body.pose, 3, False)]
    needed = body.by_leg(np.abs([stage.standing_torques() for stage in stages]).max(0))
    if (needed > given.motor_strength[0] * body.by_leg(given.per_joint("torque_limit"))).any():
        notes.append(
            f"It may not rise from its belly, which takes {rounded(needed.max(0), 2)} N·m from hip "
            "to foot. Hold it on its feet while it rises."
        )
    return notes


def _posed(body: Body, robot: RobotArguments, angles: np.ndarray) -> Body:
    pose = dict(zip(body.legs, body.by_leg(angles).tolist(), strict=True))
    passive = dict(zip(body.passive_names, body.passive_at(angles), strict=True))
    return Body(robot.model_copy(update={"pose": pose, "passive": passive}))


def photograph(env_args: Mapping[str, Any]) -> np.ndarray:
    """Two views of the end of standing, side by side. The robot faces to the right in both."""
    with contextlib.closing(_make(env_args, "rgb_array")) as env:
        env.reset(seed=0)
        _play(env, STANDING_SECONDS)
        ahead, distance = math.degrees(env.heading), 0.8 * env.camera.distance
        cameras = [
            env.camera.adjusted(yaw=ahead + yaw, pitch=pitch, distance=distance)
            for yaw, pitch in _VIEWS
        ]
        return np.hstack([camera.photograph(env.client, env.camera_target()) for camera in cameras])


def _make(
    env_args: Mapping[str, Any], render_mode: str | None = None, turn: float = 0.0
) -> QuadrupedEnv:
    # Any command but zero starts the clock.
    route = [[STANDING_SECONDS, 0, 0, 0], [STEPPING_SECONDS, 1e-6, 0, turn]]
    return QuadrupedEnv(**{**env_args, **_CALM}, commands=route, render_mode=render_mode)


def _steady(env: QuadrupedEnv, before: np.ndarray) -> None:
    """Pushes the trunk, which was at `before` a period ago, back toward the middle of the feet."""
    body, (state, _) = env.body, env.situation()
    place = np.array(state.position[:2])
    lead = turning(np.array([0, 0, 1]), state.heading) @ (body.trunk.centre - body.feet.mean(0))
    offset = place - lead[:2] - np.mean(state.feet, 0)[:2]
    velocity = (place - before[:2]) / env.control_period
    env.push(*(-_HAND_SHARE * (velocity + 2 * math.sqrt(GRAVITY / body.height) * offset)))


def _play(env: QuadrupedEnv, seconds: float) -> tuple[Observation, bool, np.ndarray, float]:
    contacts, score = [], 0.0
    for _ in range(round(seconds / env.control_period)):
        before = env.situation()[0].position
        observation, reward, fell, _, info = env.step(np.zeros(len(env.action_names)))
        if env.body.has_soles:
            _steady(env, before)
        contacts.append(info["contacts"])
        score += reward
        if fell:
            break
    return observation, fell, np.array(contacts), score
