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
MOST_DRAWN = 10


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


LIMIT_RULES = (
    Rule("at_speed_limit", "Steps above a speed limit", "%", *SPEED_LIMIT_SHARES),
    Rule("at_torque_limit", "Steps at a torque limit", "%", *TORQUE_LIMIT_SHARES),
)


def error_rules(robot: Robot) -> list[Rule]:
    """Those by which each case is judged."""
    if robot.controller.getting_up:
        return [Rule("stayed_down", "Stayed down", "%", *MISSED_SHARES, "got_up", True)]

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
    fell: bool
    failed: bool  # It fell, or did not get up.

    @classmethod
    def of(cls, trace: Trace) -> Self:
        rows = np.vstack([trace.observation[1:], trace.final_observation])
        names = trace.observation_names

        def columns(term: str, parts: Iterable[str]) -> np.ndarray:
            return rows[:, [names.index(f"{term}_{part}") for part in parts]]

        tilt = np.degrees(np.arccos(np.clip(-columns("true_gravity", "z")[:, 0], -1, 1)))
        motion, height = columns("motion", AXES), columns("trunk", ["height"])[:, 0]
        if "fell" not in trace.metrics:  # It gets up.
            stayed_down = not trace.metrics["got_up"][-1]
            return cls(np.zeros_like(motion), motion, tilt, height, False, stayed_down)
        fell = bool(trace.metrics["fell"][-1])
        return cls(columns("command", AXES), motion, tilt, height, fell, fell)


@dataclasses.dataclass
class Outcome:
    """What the episodes of one case came to in one simulator."""

    episodes: int = 0
    falls: int = 0
    # By figure, each episode's sum and count.
    totals: dict[str, list[tuple[float, int]]] = dataclasses.field(default_factory=dict)
    motions: dict[int, Motion] = dataclasses.field(default_factory=dict)  # Those that are drawn.

    def add(self, number: int, trace: Trace, case: Case, robot: Robot) -> None:
        motion = Motion.of(trace)
        self.episodes += 1
        self.falls += motion.fell
        self.motions[number] = motion
        for rule in (*LIMIT_RULES, *error_rules(robot)):
            values = rule.values(trace)
            if not (rule in LIMIT_RULES or rule.per_episode):
                if case.errors_from is None:
                    continue
                values = values[round(case.errors_from / robot.period) :]
            total = float(np.nansum(values)), int(np.isfinite(values).sum())
            self.totals.setdefault(rule.figure, []).append(total)
        if len(self.motions) > MOST_DRAWN:  # The first episode stays, and then those that failed.
            del self.motions[max(self.motions, key=lambda n: (n and not self.motions[n].failed, n))]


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
            found.append((rule.verdict(value), f"{rule.title.lower()} {rule.shown(value)}"))
    verdict = worst(verdict for verdict, _ in found)
    return Finding(verdict, [reason for _, reason in found], {**figures, **means})


def judge_limit(rule: Rule, outcomes: Sequence[Outcome]) -> Finding:
    """Over all cases, since a motor that is too weak or too slow would fail each of them."""
    share = mean(rule.figure, outcomes)
    assert share is not None
    return Finding(rule.verdict(share), [rule.shown(share)], {rule.figure: share})


def worst(verdicts: Iterable[str]) -> str:
    return max(verdicts, key=VERDICTS.index, default=PASS)
