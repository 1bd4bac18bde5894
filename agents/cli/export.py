"""Writes a saved policy, from raw observation to action, for use without this package.

For a legged robot, c, onnx and json also write the whole controller, from sensors to motors.
--program writes that controller with a program that is ready to run it on the robot.

Usage: minitaur-export --logdir=RUN --format=FORMAT --outdir=DIR [--checkpoint=NAME] [--getup=RUN]
           [--trick=RUN ...]
       minitaur-export --pretrained=NAME --format=FORMAT --outdir=DIR
       minitaur-export --logdir=RUN --program=unitree|esp32 --outdir=DIR
"""

from pathlib import Path

from absl import flags

from agents.cli import command, policy_flags
from configs import loading

FLAGS = flags.FlagValues()
policy_flags.define(FLAGS)
flags.DEFINE_enum(
    "format",
    None,
    ["savedmodel", "tflite", "json", "original", "onnx", "c"],
    "json runs on NumPy alone, and c on a microcontroller. "
    "original is a run folder for PyBullet's own agent.",
    FLAGS,
)
flags.DEFINE_string(
    "program", None, "unitree for a Go2 or a G1, or esp32 for a robot with servos.", FLAGS
)
flags.DEFINE_string("outdir", None, "The folder to write to. Nothing in it is replaced.", FLAGS)
flags.DEFINE_string(
    "getup",
    None,
    "A run or a shipped policy with which the controller gets up after a fall.",
    FLAGS,
)
policy_flags.define_tricks(FLAGS)
flags.DEFINE_bool(
    "controller", True, "Whether a legged robot's export must have its whole controller.", FLAGS
)


def main() -> None:
    command.run(__doc__, FLAGS, _export)


def _export(arguments: list[str]) -> None:
    overrides = command.overrides(FLAGS, arguments)
    policy_flags.require_one_policy(FLAGS)
    if not (FLAGS.format or FLAGS.program):
        raise command.UsageError(
            "Give --format: savedmodel, tflite, json, onnx, c or original. Or give --program."
        )
    if FLAGS.program and (FLAGS.format or not FLAGS.controller):
        raise command.UsageError(
            "--program writes the controller in the format that it needs, so it goes with "
            "neither --format nor --nocontroller."
        )
    if not FLAGS.outdir:
        raise command.UsageError("Give --outdir, the folder to write to.")

    from agents.export.additions import Additions
    from agents.export.programs import recipe_of
    from agents.export.writing import export, export_program, needs_environment
    from agents.runs.opening import unnamed_code
    from configs import idle
    from envs.effects import require_effect
    from envs.our_tasks import OUR_TASKS

    recipe = recipe_of(FLAGS.program) if FLAGS.program else None
    run, checkpoint = policy_flags.chosen_run(FLAGS).at(FLAGS.checkpoint)
    config = run.adjusted(overrides)
    if overrides and config.env in OUR_TASKS:  # Another task need not be installed for an export.
        require_effect([config], overrides)
    if FLAGS.format != "original":  # That format stores the settings of training too.
        idle.warn_in_playback(config)
    idle.warn_if_given(
        config, ["eval_temperature"], "in an export, which takes the likeliest action"
    )
    named = loading.code_in(overrides)
    trusts_environment = FLAGS.trust_config or not unnamed_code(config, named)
    if not trusts_environment:
        # An environment that is neither made nor handed on to the original needs no trust.
        makes_env = needs_environment(run, config) or FLAGS.format == "original"
        run.require_trust(config, named, makes_env=makes_env)
    outdir = Path(FLAGS.outdir).expanduser()
    added = Additions.of(FLAGS.getup, FLAGS.trick, FLAGS.trust_config)
    policy = run, config, checkpoint
    if recipe:
        written = export_program(*policy, recipe, outdir, trusts_environment, added)
    else:
        written = export(*policy, FLAGS.format, outdir, trusts_environment, added, FLAGS.controller)
    print(f"Exported the policy of step {checkpoint.step:,}:", *written, sep="\n  ")
