"""The list of presets: where to start, what each reaches, and how long it takes."""

from fnmatch import fnmatch

from configs import results
from configs.loading import load, preset_descriptions
from configs.results import Known

ORIGINAL = "The original's, with its settings. Most take hours, and pybullet_minitaur 6 to 40"
# A preset belongs to the first group that has a pattern for it.
GROUPS = {
    "Tuned for PyBullet's tasks": ("hopper_demo", "*_fast", "*_robust", "*_kl"),
    "Motions from a clip": ("a1_bow", "a1_jump", "*_mimic"),
    "Quadrupeds that follow a joystick": (
        "a1_*",
        "minitaur_walk",
    ),
    "From pixels": ("camera_*", "kuka_*"),
    "In a learned simulator": ("simulated_*",),
    "Examples of PPO variants": ("clipped_*", "elegant_*", "t2t_*"),
    ORIGINAL: ("*",),
}
_QUICKER = ("*_fast", "elegant_*")
_START = """\
Start with hopper_demo for a quick result, minitaur_kl for the original's algorithm on the
Minitaur, or a1_walk for a robot that you can drive."""
_LEGEND = """\
A score is the median of the seeds in docs/results.md, and a dash means that it is not measured.
With *, only the start of a run was measured: the score is the one so far, and the time is
extrapolated to the whole run. Times are those of two idle cores, but core-min and core-h are
processor time, summed over the cores. Two idle cores take a little over half of that."""


def listing() -> str:
    """What `--list_configs` prints."""
    descriptions, measured = preset_descriptions(), results.measured()
    quicker = {load(name).env: name for name in descriptions if _matches(name, _QUICKER)}
    lines = {title: [f"{title}:"] for title in GROUPS}
    for name, description in descriptions.items():
        title = group_of(name)
        if title == ORIGINAL and (other := quicker.get(load(name).env)):
            description += f". {other} learns it sooner"
        score, time = _figures(measured[name]) if name in measured else ("- ", "-")
        lines[title].append(f"  {name:<28}{score:>8} {time:>12}  {description}")
    heading = f"  {'Config':<28}{'Score ':>8} {'Time':>12}"
    groups = "\n\n".join(map("\n".join, lines.values()))
    return f"{_START}\n\n{heading}\n{groups}\n\n{_LEGEND}"


def group_of(name: str) -> str:
    return next(title for title, patterns in GROUPS.items() if _matches(name, patterns))


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _figures(known: Known) -> tuple[str, str]:
    whole = known.config.steps / known.steps
    minutes, kind = (known.minutes, "") if known.minutes else (known.core_minutes or 0, "core-")
    minutes *= whole
    time = f"{max(minutes, 1):.0f} {kind}min" if minutes < 120 else f"{minutes / 60:.0f} {kind}h"
    return results.shown(known.score) + ("*" if whole > 1 else " "), time
