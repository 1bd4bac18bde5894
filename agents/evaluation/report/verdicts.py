"""Turns episodes into figures, and figures into verdicts."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from agents.evaluation.recording import Trace
from agents.evaluation.report.cases import AXES, Case, Robot

VERDICTS = PASS, WEAK, FAIL = "pass", "weak", "fail"
# A figure passes up to the first share, and fails above the second.
ERROR_SHARES = 0.15, 0.3  # Of the largest command.
SPEED_LIMIT_SHARES, TORQUE_LIMIT_SHARES = (0.01, 0.05), (0.1, 0.3)  # Of the steps.
MISSED_SHARES = 0.1, 0.3  # Of the episodes.
OFF_BEAT_SHARES = 0.15, 0.3  # Of all feet's steps.
HEIGHT_SHARES = 0.05, 0.1  # Of the leg's length.
JOINT_ERRORS = 0.1, 0.2  # Radians from a clip.
MOST_DRAWN = 10
_SPEED_AXES = ("forward", "sideways")


class Rule(NamedTuple):
    figure: str  # Its name in the task's `info`.
    title: str
    unit: str
    passes: float
    fails: float
    success: str = ""  # If it has this name in `info`, the figure is one less that.
    per_episode: bool = False  # Only the last step counts.

    def values(self, trace: Trace) -> np.ndarray:
        values = trace.metrics.get(self.success or self.figure, np.empty(0))
        values = 1.0 - values if self.success else values
        return values[-1:] if self.per_episode else values

    def verdict(self, value: float) -> str:
        return PASS if value <= self.passes else WEAK if value <= self.fails else FAIL

    def shown(self, value: float) -> str:
        return f"{value:.1%}" if self.unit == "%" else f"{value:.3f} {self.unit}"

    def against_threshold(self, value: float) -> str:
        verdict = self.verdict(value)
        words = {PASS: "passes up to", WEAK: "weak above", FAIL: "fails above"}[verdict]
        threshold = self.fails if verdict == FAIL else self.passes
        return f"{self.shown(value)} ({words} {self.shown(threshold)})"


LIMIT_RULES = (
    Rule("at_speed_limit", "Steps above a speed limit", "%", *SPEED_LIMIT_SHARES),
    Rule("at_torque_limit", "Steps at a torque limit", "%", *TORQUE_LIMIT_SHARES),
)


def error_rules(robot: Robot) -> list[Rule]:
    """Those by which each case is judged."""
    if robot.controller.getting_up:
        return [Rule("stayed_down", "Stayed down", "%", *MISSED_SHARES, "got_up", True)]
    if robot.controller.performs:
        return [Rule("joint_error", "Joint error", "rad", *JOINT_ERRORS)]

    def scaled(figure: str, title: str, unit: str, shares: Sequence[float], size: float) -> Rule:
        return Rule(figure, title, unit, size * shares[0], size * shares[1])

    *speeds, turn = robot.max_command
    rules = [
        scaled(
            "tracking_error", "Speed error", "m/s", ERROR_SHARES, max(speeds) or robot.scale.speed
        ),
        scaled("yaw_error", "Turning error", "rad/s", ERROR_SHARES, turn or robot.scale.rate),
    ]
    if robot.controller.styles:
        rules += [
            Rule("off_beat", "Feet off the beat", "%", *OFF_BEAT_SHARES, "gait_match"),
            scaled("height_error", "Height error", "m", HEIGHT_SHARES, robot.scale.length),
        ]
    if robot.stair_height:
        rules += [Rule("not_crossed", "Not crossed", "%", *MISSED_SHARES, "crossed", True)]
    return rules


class Motion(NamedTuple):
    """One episode, with a row for each step."""

    command: np.ndarray  # A column for each of `AXES`, after the controller's ramp.
    motion: np.ndarray
    tilt: np.ndarray  # In degrees.
    height: np.ndarray  # Of the trunk.
    pushes: np.ndarray  # In m/s, and zero in most steps.
    fell: bool
    failed: bool  # It fell, did not get up, or did not cross the stairs.

    @classmethod
    def of(cls, trace: Trace) -> Self:
        rows = np.vstack([trace.observation[1:], trace.final_observation])
        names = trace.observation_names

        def columns(term: str, parts: Iterable[str]) -> np.ndarray:
            return rows[:, [names.index(f"{term}_{part}") for part in parts]]

        tilt = np.degrees(np.arccos(np.clip(-columns("true_gravity", "z")[:, 0], -1, 1)))
        motion, height = columns("motion", AXES), columns("trunk", ["height"])[:, 0]
        last = {name: values[-1] for name, values in trace.metrics.items()}
        fell = bool(last.get("fell"))
        failed = fell or 0 in (last.get("got_up"), last.get("crossed"))
        command = columns("command", AXES) if "command_turn" in names else np.zeros_like(motion)
        return cls(command, motion, tilt, height, trace.signals["push"], fell, failed)

    def misses(self, counts: np.ndarray) -> np.ndarray:
        """The forward and sideways gaps to the command, summed over the steps that count.

        Within a stretch of such steps the swaying cancels, as it does in the speed error.
        """
        gaps = np.where(counts[:, None], self.motion - self.command, 0)[:, :2]
        stretches = np.split(gaps, np.flatnonzero(np.diff(counts)) + 1)
        return np.abs([each.sum(0) for each in stretches]).sum(0)


@dataclasses.dataclass
class Outcome:
    """What the episodes of one case came to in one simulator."""

    episodes: int = 0
    falls: int = 0
    # By figure, each episode's sum and count.
    totals: dict[str, list[tuple[float, int]]] = dataclasses.field(default_factory=dict)
    motions: dict[int, Motion] = dataclasses.field(default_factory=dict)  # Those that are drawn.
    troubles: dict[int, tuple[bool, int]] = dataclasses.field(default_factory=dict)  # By episode.
    misses: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(len(_SPEED_AXES)))

    def add(self, number: int, trace: Trace, case: Case, robot: Robot) -> None:
        self.motions[number] = motion = Motion.of(trace)
        self.episodes += 1
        self.falls += motion.fell
        own = []
        for rule in (*LIMIT_RULES, *error_rules(robot)):
            values = rule.values(trace).astype(float)
            if not (rule in LIMIT_RULES or rule.per_episode):
                if case.errors_from is None:
                    continue
                values[: round(case.errors_from / robot.period)] = np.nan
            total, counts = float(np.nansum(values)), np.isfinite(values)
            self.totals.setdefault(rule.figure, []).append((total, int(counts.sum())))
            if counts.any() and rule not in LIMIT_RULES:
                own.append(rule.verdict(total / counts.sum()))
                if rule.figure == "tracking_error":
                    self.misses += motion.misses(counts)
        self.troubles[number] = motion.failed, VERDICTS.index(worst(own))
        if len(self.motions) > MOST_DRAWN:
            del self.motions[min(self.motions, key=self.rank)]

    def rank(self, number: int) -> tuple[bool, int, int]:
        """Highest for the first of the worst episodes."""
        return *self.troubles[number], -number


class Finding(NamedTuple):
    verdict: str
    reasons: list[str]  # What did not pass.
    figures: dict[str, float | None]  # None where no step counted.


def mean(figure: str, outcomes: Iterable[Outcome]) -> float | None:
    totals = [total for each in outcomes for total in each.totals.get(figure, ())]
    count = sum(count for _, count in totals)
    return math.fsum(total for total, _ in totals) / count if count else None


def judge_case(outcome: Outcome, robot: Robot) -> Finding:
    rules = error_rules(robot)
    figures = {"episodes": outcome.episodes, "falls": outcome.falls}
    means = {rule.figure: mean(rule.figure, [outcome]) for rule in (*rules, *LIMIT_RULES)}
    found = [(FAIL, f"{outcome.falls} of {outcome.episodes} fell")] if outcome.falls else []
    for rule in rules:
        if (value := means[rule.figure]) is not None and rule.verdict(value) != PASS:
            title = rule.title.lower()
            if rule.figure == "tracking_error":
                title = f"{_SPEED_AXES[outcome.misses.argmax()]} {title}"
            found.append((rule.verdict(value), f"{title} {rule.against_threshold(value)}"))
    verdict = worst(verdict for verdict, _ in found)
    return Finding(verdict, [reason for _, reason in found], {**figures, **means})


def judge_limit(rule: Rule, outcomes: Sequence[Outcome]) -> Finding:
    """Over all cases, since a motor that is too weak or too slow would fail each of them."""
    share = mean(rule.figure, outcomes)
    assert share is not None
    return Finding(rule.verdict(share), [rule.against_threshold(share)], {rule.figure: share})


def worst(verdicts: Iterable[str]) -> str:
    return max(verdicts, key=VERDICTS.index, default=PASS)
