"""The presets in groups, with the results of those that are shown to learn."""

from fnmatch import fnmatch
from typing import NamedTuple

from configs.loading import preset_descriptions


class Result(NamedTuple):
    """The median over the published seeds. The docs have each seed, and the method."""

    score: str
    minutes: float


# A preset belongs to the first group that has a pattern for it.
GROUPS = {
    "Tuned to walk": ("*_demo", "*_fast", "*_robust", "*_kl"),
    "Quadrupeds that follow a joystick": ("a1_*",),
    "From pixels": ("camera_*", "kuka_*"),
    "In a learned simulator": ("simulated_*",),
    "Examples of PPO variants": ("clipped_*", "elegant_*", "t2t_*"),
    "The original's, with its settings. Most take hours": ("*",),
}
RESULTS = {
    "camera_reach": Result("98.5%", 1.9),
    "kuka_diverse": Result("41%", 40),
    "simulated_cheetah": Result("1185", 7.6),
    "simulated_pendulum": Result("-154", 0.5),
}
_LEGEND = (
    "* is shown to learn, with that score (or success rate) after so many minutes on one core.\n"
    "  The others have not been trained to their end."
)


def listing() -> str:
    """What `--list_configs` prints."""
    lines = {title: [f"{title}:"] for title in GROUPS}
    for name, description in preset_descriptions().items():
        title = next(t for t, patterns in GROUPS.items() if any(fnmatch(name, p) for p in patterns))
        result = RESULTS.get(name)
        figures = f"{result.score:>6} in {result.minutes:g} min" if result else ""
        lines[title].append(f"{'*' if result else ' '} {name:<28}{figures:<20}{description}")
    return "\n\n".join([*map("\n".join, lines.values()), _LEGEND])
