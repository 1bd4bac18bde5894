"""What probably went wrong in a case, and which setting to train with. These are rules of thumb."""

import json
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.evaluation.report.cases import Case, Robot
from agents.evaluation.report.verdicts import LIMIT_RULES, Finding, Rule
from agents.runs.files import without_folders

_GENTLER, _MARGIN = 0.8, 1.25  # Factors by which a range shrinks, or reaches past a case.


class Advice(NamedTuple):
    cause: str
    setting: str  # As it is typed after --set.


def assignment(key: str, value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
    return f"{key}={text}"


def for_limit(rule: Rule, robot: Robot) -> Advice:
    limit = rule.figure.removeprefix("at_")
    cause = f"The policy asks more of the motors than its {limit} allows. Is that the data sheet's?"
    if robot.controller.getting_up:
        return _change(cause, "target_speed", _GENTLER * robot.arguments.target_speed)
    if robot.controller.performs:
        return _change(f"{cause} The clip may be too fast.", "reward_weights.saturation", -0.1)
    return _change(cause, "max_command", np.multiply(_GENTLER, robot.max_command))


def for_most_cases(overrides: Sequence[str], steps: int) -> Advice:
    """For a policy that fails nearly everywhere, after so many `steps` of training."""
    if overrides:
        cause = "Most cases fail, with settings that the policy was not trained with."
        return Advice(cause, shlex.join(without_folders(overrides)))
    return Advice("Most cases fail, so the policy has not learned its task.", f"steps={2 * steps}")


def for_case(case: Case, finding: Finding, robot: Robot, steps: int) -> Advice:
    if advice := _for_hardship(case, robot):
        return advice
    for rule in LIMIT_RULES:
        if (finding.figures[rule.figure] or 0) > rule.fails:
            return for_limit(rule, robot)
    if case.group == "Full stick":
        factors = np.where(np.any(case.route, 0)[1:], _GENTLER, 1)
        cause = "The largest command is more than the robot can follow."
        return _change(cause, "max_command", factors * robot.max_command)
    if case.group in ("Sudden stops", "Reversals"):
        cause = "The command changes faster than the robot can brake."
        return _change(cause, "ramp_seconds", min(2 * robot.arguments.ramp_seconds, 5))
    return Advice("Training covers this case, and has not mastered it yet.", f"steps={2 * steps}")


def _for_hardship(case: Case, robot: Robot) -> Advice | None:
    """For a case that is harder than most of training."""
    given, changes = robot.arguments, case.changes
    for name in changes.keys() & {"latency", "payload", "friction"}:
        value, (low, high) = changes[name], getattr(given, name)
        wider = (min(low, _GENTLER * value), high)
        if name != "friction":
            wider = (low, max(high, _MARGIN * value))
        if wider != (low, high):
            where = "at the edge of" if low <= value <= high else "outside"
            cause = f"This lies {where} training's {name}, which is {low:.3g} to {high:.3g}."
            return _change(cause, name, wider)
    if speed := changes.get("push_speed"):
        if (trained := given.push_speed * given.push_growth) < speed:
            cause = f"Training's pushes reach only {trained:.2g} m/s."
            return _change(cause, "push_speed", _MARGIN * speed / given.push_growth)
        cause = "Pushes come less often in training."
        return _change(cause, "push_practice", 2 * given.push_practice)
    if changes.get("stair_height", 0) > robot.stair_height:
        cause = "These stairs are higher than those of training."
        return _change(cause, "stair_height", changes["stair_height"])
    if "dropout" in changes:
        cause = "The policy leans on the ground's heights, which training seldom withholds."
        return _change(cause, "dropout", min(max(2 * given.dropout, 0.1), 1))
    if len(styles := changes.get("styles", ())) == 1:
        ((*_, frequency, height),) = styles
        cause = "The end of the range is more than the robot can do."
        if frequency:
            return _change(cause, "frequency_range", _narrowed(given.frequency_range, 1))
        if height:
            return _change(cause, "height_range", _narrowed(given.height_range, 0))
    return None


def _narrowed(ends: Sequence[float], usual: float) -> list[float]:
    return [usual + _GENTLER * (end - usual) for end in ends]


def _change(cause: str, name: str, value: Any) -> Advice:
    return Advice(cause, shlex.quote(assignment(f"env_args.{name}", np.round(value, 3).tolist())))
