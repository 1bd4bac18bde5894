"""The presets in groups, with a mark on those that are shown to learn."""

from fnmatch import fnmatch

from configs.loading import preset_descriptions

# A preset belongs to the first group that has a pattern for it.
GROUPS = {
    "Quadrupeds that follow a joystick, and their skills": ("a1_*", "minitaur_walk"),
    "Tuned to walk": ("*_demo", "*_fast", "*_robust", "*_kl"),
    "From pixels": ("camera_*", "kuka_*"),
    "In a learned simulator": ("simulated_*",),
    "Examples of PPO variants": ("clipped_*", "elegant_*", "t2t_*"),
    "The original's, with its settings. Most take hours": ("*",),
}
SHOWN_TO_LEARN = {
    "a1_gaits",
    "a1_getup",
    "a1_rough",
    "a1_run",
    "a1_stairs",
    "a1_walk",
    "ant_fast",
    "camera_reach",
    "cheetah_fast",
    "hopper_demo",
    "hopper_fast",
    "hopper_kl",
    "humanoid_fast",
    "kuka_diverse",
    "minitaur_fast",
    "minitaur_kl",
    "minitaur_robust",
    "minitaur_walk",
    "simulated_cheetah",
    "simulated_pendulum",
    "trotting_fast",
    "walker_fast",
}
_LEGEND = (
    "* is shown to learn, and docs/results.md leads to its scores and minutes.\n"
    "  The other configs have no published result."
)


def listing() -> str:
    """What `--list_configs` prints."""
    lines = {title: [f"{title}:"] for title in GROUPS}
    for name, description in preset_descriptions().items():
        title = next(t for t, patterns in GROUPS.items() if any(fnmatch(name, p) for p in patterns))
        mark = "*" if name in SHOWN_TO_LEARN else " "
        lines[title].append(f"{mark} {name:<29}{description}")
    return "\n\n".join([*map("\n".join, lines.values()), _LEGEND])
