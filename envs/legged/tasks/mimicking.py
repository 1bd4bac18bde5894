"""Robots follow a clip, from standing into its first pose, through it, and back to standing.

The policy sees the gyro, gravity, the joints, its last action, the clip's present and coming poses,
and how far it is from them. Its action corrects the clip's angles. The reward pays for nearness to
the clip. An episode ends with the clip, or when the robot strays from it. In training it starts
anywhere, and goes round again at the end.
"""

from typing import Any

import numpy as np

from envs.legged.clip.frames import about_z, yaw_of
from envs.legged.clip.keyframes import TOUCHING
from envs.legged.clip_rewards import ClipStep
from envs.legged.physics import Placement, Rows
from envs.legged.rewards import Step, squares
from envs.legged.tasks.batch import LeggedBatch, Verdict
from envs.legged.tasks.definition import Definition

# A robot has strayed if its trunk's or a foot's height is off by so many leg lengths, or its tilt
# by so many radians.
STRAYED_HEIGHT, STRAYED_TILT = 0.4, 0.6
LEAP_HEIGHT = 0.1  # Of the standing height. A recording's feet may hover by less.
FROM_START = 0.1  # The share of training's episodes that begin as the robot stands.
# A walk leaves each foot off its place by up to a share of the longest stride, and the trunk with a
# speed, in the robot's units.
HANDED_STRIDE, HANDED_SPEED = 0.4, 0.08
# The share of the others that begin so many seconds before the place where the robot last strayed.
RETRYING, RETRY_SECONDS = 0.5, (0.6, 2.2)


class Mimicking(LeggedBatch):
    misses: dict[str, Any]  # The fields that a `ClipStep` adds.

    def __init__(self, definition: Definition, count: int) -> None:
        super().__init__(definition, count)
        assert definition.motion
        self.clip = definition.motion
        self.yaws = np.zeros(count)  # By which each robot's clip is turned in the world.
        self._starts, self._strayed_at = np.zeros((2, count), int)
        self._is_practising = np.zeros(count, bool)
        self._is_down = self.clip.foot_heights < TOUCHING * self.body.height
        legs = len(self.body.legs)
        self._sweeps = self.controller.leg_matrix()[:, 1 + legs : 1 + 4 * legs]

    @property
    def frames(self) -> np.ndarray:
        """Each robot's row of the clip."""
        return self.memory["phase"][:, 0].astype(int)

    def _start(self, row: int) -> Placement:
        self._is_practising[row] = self.stages[row].starts_anywhere
        self._starts[row] = self.memory["phase"][row] = frame = self._first_frame(row)
        clip, turn = self.clip, self.clip.rotations[frame]
        angles, velocity = self._scattered(row, clip.angles[frame]), turn @ clip.velocity[frame]
        if self._is_practising[row] and not frame:
            angles, velocity = self._handed_over(row)
        return Placement(
            clip.positions[frame] * (0, 0, 1),
            clip.frames.turns[frame].as_euler("xyz", suppress_warnings=True),
            angles,
            velocity,
            turn @ clip.angular_velocity[frame],
            clip.joint_velocities[frame],
        )

    def _handed_over(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The angles and the velocity of a robot that has just stopped walking."""
        largest, uniform = np.array(self.controller.max_command), self.randoms[row].uniform
        strides = HANDED_STRIDE * largest * uniform(-1, 1, (len(self.body.legs), 3))
        angles = self._scattered(row, self.body.pose + self._sweeps @ strides.ravel())
        return angles, HANDED_SPEED * self.definition.scale.speed * uniform(-1, 1, 3) * (1, 1, 0)

    def _lifts(self) -> np.ndarray:
        sunk = self.clip.foot_heights[self._starts] - self.footing.foot_heights
        return np.maximum(sunk, 0).max(1) + 0.005 * self.body.height

    def _first_frame(self, row: int) -> int:
        random, strayed_at = self.randoms[row], self._strayed_at[row]
        if not self._is_practising[row] or random.random() < FROM_START:
            return 0
        if strayed_at and random.random() < RETRYING:
            return max(strayed_at - round(random.uniform(*RETRY_SECONDS) / self.clip.period), 0)
        return int(random.integers(self.clip.last))

    def _begin_episodes(self, rows: list[int]) -> None:
        self.memory["phase"][rows, 0], self.yaws[rows] = self._starts[rows], 0
        for row in rows:
            self.motors.hold([row], self.clip.angles[self._starts[row]])

    def _measure(self, rows: Rows) -> None:
        super()._measure(rows)
        self._compare()

    def _compare(self) -> None:
        clip, state, frames = self.clip, self.state, self.frames
        yaws = yaw_of(state.rotation @ clip.rotations[frames].mT)
        # The feet are compared as the trunk faces, so that a robot may drift over the floor.
        feet = (state.feet - state.position[:, None] * (1, 1, 0)) @ about_z(yaws).as_matrix()
        self.misses = {
            "foot_misses": feet - clip.feet[frames],
            "velocity_miss": state.velocity - clip.velocity[frames],
            "spin_miss": state.angular_velocity - clip.angular_velocity[frames],
            "gravity_miss": state.gravity - clip.gravity[frames],
            "heading_miss": (yaws - self.yaws + np.pi) % (2 * np.pi) - np.pi,
            "wanted_contacts": self._is_down[frames],
        }

    def _step_of(self, **fields: Any) -> Step:
        clip, frames = self.clip, self.frames
        fields |= {"pose": clip.angles[frames], "standing_height": clip.positions[frames, 2]}
        return ClipStep(**fields, **self.misses)

    def _judge(self, step: Step, travel: np.ndarray) -> Verdict:
        clip, frames, misses = self.clip, self.frames, self.misses
        heights = np.column_stack(
            [step.height - step.standing_height, misses["foot_misses"][..., 2]]
        )
        strayed = abs(heights).max(1) > STRAYED_HEIGHT * step.scale.length
        strayed |= squares(misses["gravity_miss"]) > STRAYED_TILT**2
        self._strayed_at = np.where(strayed & step.running, frames, self._strayed_at)
        is_over, is_own = frames == clip.last, (clip.own.start <= frames) & (frames < clip.own.stop)
        goes_round = is_over & self._is_practising
        self.yaws += goes_round * (misses["heading_miss"] + yaw_of(clip.rotations[-1]))
        for name in ("phase", "heading"):
            self.memory[name] = np.where(goes_round[:, None], 0.0, self.memory[name])
        if goes_round.any():
            self._compare()
        errors = {
            "joint_error": abs(step.angles - step.pose).mean(1),
            "foot_error": np.linalg.norm(misses["foot_misses"], axis=2).mean(1),
        }
        numbers = {name: np.where(is_own, each, np.nan) for name, each in errors.items()}
        flies = clip.foot_heights[frames].min(1) > LEAP_HEIGHT * self.body.height
        numbers["flight"] = np.where(flies, ~step.contacts.any(1) & (step.collisions == 0), np.nan)
        completed = np.where(self._is_practising, np.nan, is_over & ~strayed)
        ended = strayed | (is_over & ~goes_round)
        return Verdict(ended, numbers, {"fell": strayed, "completed": completed})
