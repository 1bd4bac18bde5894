"""Plays a saved policy. Writes a video of each episode, and scores.json.

Usage: minitaur-visualize --logdir=RUN --outdir=DIR [--checkpoint=NAME] [--num_episodes=N]
       minitaur-visualize --pretrained=NAME --outdir=DIR
"""

from pathlib import Path

from absl import flags

from agents.cli import command

FLAGS = flags.FlagValues()
flags.DEFINE_string("logdir", None, "The run folder, of this project or of the original.", FLAGS)
flags.DEFINE_string("pretrained", None, "A policy that comes with the package.", FLAGS)
flags.DEFINE_string("outdir", None, "The folder for the videos and scores.json.", FLAGS)
flags.DEFINE_string(
    "checkpoint", None, "best, a step or model.ckpt-STEP. Default: the newest.", FLAGS
)
flags.DEFINE_integer("num_episodes", 1, "Episodes in all.", 1, flag_values=FLAGS)
flags.DEFINE_integer(
    "num_agents", None, "Episodes played at once. Default: one per core.", 1, flag_values=FLAGS
)
flags.DEFINE_integer("seed", 0, "Fixes the episodes.", 0, flag_values=FLAGS)
flags.DEFINE_float(
    "temperature",
    None,
    "Samples actions; 0 takes the most likely. Default: the run's eval_temperature.",
    0,
    flag_values=FLAGS,
)
flags.DEFINE_bool("video", True, "Films the episodes. --novideo only scores them.", FLAGS)
flags.DEFINE_bool("gif", False, "Writes GIFs in place of MP4s.", FLAGS)
flags.DEFINE_bool("gui", False, "Plays in PyBullet's window in place of filming.", FLAGS)
flags.DEFINE_bool("env_processes", True, "Steps the environments in worker processes.", FLAGS)
command.define_override_flags(FLAGS)
command.define_trust_flag(FLAGS)


def main() -> None:
    command.run(__doc__, FLAGS, _visualize)


def _visualize(arguments: list[str]) -> None:
    overrides = command.overrides(FLAGS, arguments)
    if bool(FLAGS.logdir) == bool(FLAGS.pretrained):
        raise command.UsageError("Give either --logdir, a run folder, or --pretrained.")
    if FLAGS.gif and (FLAGS.gui or not FLAGS.video):
        raise command.UsageError("--gif goes with neither --gui nor --novideo.")
    if not FLAGS.outdir and FLAGS.video and not FLAGS.gui:
        raise command.UsageError("Give --outdir, the folder for the videos.")
    if FLAGS.gui and not command.has_display():
        raise command.UsageError("--gui needs a display, and DISPLAY is not set.")
    if FLAGS.temperature is not None:
        overrides.append(f"eval_temperature={FLAGS.temperature}")

    from agents.evaluation.playback import PlaybackOptions, show
    from agents.runs.opening import open_run, pretrained_folder

    run = open_run(FLAGS.logdir or pretrained_folder(FLAGS.pretrained))
    config = run.adjusted(overrides)
    if not FLAGS.trust_config:
        run.require_trust(config, command.named_code(overrides))
    options = PlaybackOptions(
        outdir=Path(FLAGS.outdir).expanduser() if FLAGS.outdir else None,
        episodes=FLAGS.num_episodes,
        agents=FLAGS.num_agents,
        seed=FLAGS.seed,
        output="window" if FLAGS.gui else "gif" if FLAGS.gif else "mp4" if FLAGS.video else None,
        env_processes=FLAGS.env_processes,
    )
    episodes = show(config, run.checkpoint(FLAGS.checkpoint), options)
    for episode in episodes:
        print(f"Episode {episode.number}: score {episode.score:.2f} in {episode.length} steps")
    mean = sum(episode.score for episode in episodes) / len(episodes)
    print(
        f"Mean score {mean:.2f}."
        + (f" The results are in {options.outdir}" if options.outdir else "")
    )
