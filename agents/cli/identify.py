"""Measures a legged robot's motors from a log, and writes a config that trains with them.

Usage: minitaur-identify --config=FILE.yaml --log=FILE.csv --out=FILE.yaml
           [--stiffness=X] [--damping=X]

The log is of the robot on a stand. It has the columns time, target_JOINT and angle_JOINT, in
seconds and radians. A picture of the fit is saved beside the new config.
"""

import contextlib
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from agents.cli import command
from agents.cli.robot import motor_numbers, require_new

if TYPE_CHECKING:
    from envs.legged.fitting.identification import Identification
    from envs.legged.robot.body import Body

_UNITS = {"rotor_inertia": "kg·m²", "joint_friction": "N·m", "joint_damping": "N·m·s/rad"}

FLAGS = flags.FlagValues()
flags.DEFINE_string("config", None, "The robot's config, or a preset.", FLAGS)
flags.DEFINE_string("log", None, "The CSV file that was recorded on the robot.", FLAGS)
flags.DEFINE_string("out", None, "The config to write. Default: NAME_measured.yaml, here.", FLAGS)
for _name in ("stiffness", "damping"):
    _help = "For a log that lacks it: one number, or a leg's as in 20,20,35. Default: the config's."
    flags.DEFINE_string(_name, None, _help, FLAGS)


def main() -> None:
    command.run(__doc__, FLAGS, _identify)


def _identify(arguments: list[str]) -> int:
    if arguments or not (FLAGS.config and FLAGS.log):
        raise command.UsageError("Give --config and --log, and nothing without a flag. See --help.")
    out = Path(FLAGS.out or f"{Path(FLAGS.config).stem}_measured.yaml").expanduser()
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise command.UsageError(f"--out must name a .yaml file, and not {out}.")
    require_new(out, picture := out.with_suffix(".png"))
    gains = {n: motor_numbers(FLAGS[n]) for n in ("stiffness", "damping") if FLAGS[n].present}

    import numpy as np

    import configs
    from agents.runs import curves
    from agents.runs.files import free_name, write_text
    from configs import loading, yaml_files
    from envs.legged.fitting.identification import identify, measured_arguments
    from envs.legged.fitting.log_picture import draw_fit
    from envs.legged.fitting.robot_log import read_log
    from envs.legged.robot.body import Body
    from envs.legged.tasks.view import LeggedEnv
    from envs.registry import make

    config = configs.load(FLAGS.config)
    with contextlib.closing(make(config.env, **config.env_args).unwrapped) as task:
        if not isinstance(task, LeggedEnv) or task.arguments.mjcf:
            raise command.UsageError(
                f"{FLAGS.config} must be a legged robot's config as minitaur-robot writes them, "
                "without mjcf."
            )
    given = task.arguments.model_copy(update={"extra_joints": {}})  # Only legs are measured.
    body = Body(given)
    for name, values in gains.items():
        if len(values) not in (1, body.joints_per_leg):
            raise command.UsageError(f"--{name} takes one number, or {body.joints_per_leg}.")
    usual = [tuple(gains.get(name, getattr(given, name))) for name in ("stiffness", "damping")]
    log = read_log(Path(FLAGS.log).expanduser(), body, np.array([*map(given.for_legs, usual)]))
    for note in log.notes:
        print(f"- {note}", flush=True)
    if idle := [name for name in gains if name not in log.assumed]:
        raise command.UsageError(f"The log has its own {idle[0]}, so leave out --{idle[0]}.")

    found = identify(body, given, log)
    if found.objection:  # Under its usual name, the picture would block the next attempt.
        picture = free_name(out.with_suffix(".rejected.png"))
    curves.save(draw_fit(body, log, found), picture)
    before, after = found.errors
    test = f"On the half of the log that the fit did not use, the error went from {before:.3g} to"
    if found.objection:
        print(f"{test} {after:.3g} rad. See {picture}.\n{found.objection} No config was written.")
        return 1
    print(report := f"{_table(body, found)}\n{test} {after:.3g} rad.")
    base = loading.find(FLAGS.config, Path())
    name = (
        base.stem if base.parent == loading.PRESETS else os.path.relpath(base, out.resolve().parent)
    )
    settings = {"base": name, "env_args": measured_arguments(body, given, found)}
    comment = "".join(f"# {line}\n" for line in f"Motors measured from a log\n{report}".split("\n"))
    write_text(out, comment + yaml_files.dump(settings, flow=None))
    print(f"Wrote {out} and {picture}.")
    return 0


def _table(body: "Body", found: "Identification") -> str:
    from tabulate import tabulate

    from agents.runs.metrics import printable
    from envs.legged.fitting.stand import QUANTITIES

    three = found.assumed, found.fitted, found.margins
    values: list[Any] = [("latency", "s", *(each.delay for each in three))]
    for row, name in enumerate(QUANTITIES):
        for kind, joint in enumerate(body.joint_names[: body.joints_per_leg]):
            label = f"{name} of {printable(joint)}"
            values.append((label, _UNITS[name], *(each.joints[row, kind] for each in three)))
    rows = [
        (label, unit, f"{old:.3g}", "not determined" if math.isnan(by) else f"{new:g} ± {by:.2g}")
        for label, unit, old, new, by in values
    ]
    header = "For all legs", "Unit", "Assumed", "Measured"
    return tabulate(rows, header, disable_numparse=True)


if __name__ == "__main__":
    main()
