"""Draws learning curves. Seeds of one config become a median with a band from lowest to highest.

Usage: minitaur-plot RUN_OR_FOLDER_OF_RUNS... [--out=FILE] [--y=COLUMN] [--x=steps|time]
                     [--phase=train|eval]
"""

from pathlib import Path

from absl import flags

from agents.cli import command

_DEFAULT_OUT = Path("curves.png")

FLAGS = flags.FlagValues()
flags.DEFINE_string("out", None, f"The PNG, SVG or PDF to write. Default: {_DEFAULT_OUT}.", FLAGS)
flags.DEFINE_string("y", "mean_score", "The column of metrics.csv, such as task/fell.", FLAGS)
flags.DEFINE_enum("x", "steps", ["steps", "time"], "Training steps or wall-clock time.", FLAGS)
flags.DEFINE_enum("phase", "train", ["train", "eval"], "Whose rows to draw.", FLAGS)


def main() -> None:
    command.run(__doc__, FLAGS, _plot)


def _plot(arguments: list[str]) -> None:
    if not arguments:
        raise command.UsageError("Give one or more run folders, or a folder of runs.")
    out = Path(FLAGS.out or _DEFAULT_OUT).expanduser()
    if not FLAGS.out and out.exists():
        raise command.UsageError(f"{out} exists already. To replace it, pass --out={out}.")

    from agents.runs import curves

    runs = curves.find_runs(Path(argument).expanduser() for argument in arguments)
    curves.save(curves.draw(runs, FLAGS.x, FLAGS.phase, y=FLAGS.y), out)
    print(f"Wrote {out}")
