"""Trains a policy with PPO, into LOGDIR/TIMESTAMP-NAME. The same timestamp resumes.

Usage: minitaur-train --config=NAME_OR_YAML_FILE --logdir=DIR [--skill=NAME] [--set key=value ...]
       minitaur-train --config=ROBOT.yaml --clip=FILE --logdir=DIR
       minitaur-train --resume=RUN
"""

import contextlib
import dataclasses
import threading
from pathlib import Path

from absl import flags, logging

from agents.cli import clip_flags, command, progress_bar
from configs import catalogue, idle

FLAGS = flags.FlagValues()
flags.DEFINE_string("config", None, "A name from --list_configs, or a YAML file.", FLAGS)
command.define_skill_flag(FLAGS)
clip_flags.define(FLAGS)
command.define_physics_flag(FLAGS)
flags.DEFINE_string("logdir", "runs", "The folder in which the run's folder is made.", FLAGS)
flags.DEFINE_string("timestamp", None, "Starts the run folder's name. Default: now.", FLAGS)
flags.DEFINE_string("seed", None, "Fixes the whole run. Default: the config's.", FLAGS)
command.define_override_flags(FLAGS)
command.define_trust_flag(FLAGS)
flags.DEFINE_string("resume", None, "A run folder to continue, also one of the original's.", FLAGS)
flags.DEFINE_string(
    "init_from",
    None,
    "A run or a shipped policy whose networks and normalizers to start from.",
    FLAGS,
)
flags.DEFINE_string(
    "checkpoint", None, "That of --init_from: best or a step. Default: the newest.", FLAGS
)
flags.DEFINE_bool("env_processes", True, "Steps the environments in worker processes.", FLAGS)
flags.DEFINE_integer(
    "num_workers", None, "Worker processes. Default: one per free core.", 1, flag_values=FLAGS
)
flags.DEFINE_string(
    "ray_address", None, "Runs the workers on this Ray cluster: HOST:PORT, auto or local.", FLAGS
)
flags.DEFINE_bool("list_configs", False, "Lists the configs, with their scores and times.", FLAGS)


def main() -> None:
    command.run(__doc__, FLAGS, _train)


def _train(arguments: list[str]) -> int:
    if FLAGS.list_configs:
        print(catalogue.listing())
        return 0
    overrides = command.overrides(FLAGS, arguments) + command.physics_override(FLAGS)
    overrides += clip_flags.overrides(FLAGS)
    if FLAGS.clip and FLAGS.skill not in (None, clip_flags.SKILL):
        raise command.UsageError("A clip is a skill of its own. Give either --clip or --skill.")
    if FLAGS.seed is not None:
        overrides.append(f"seed={FLAGS.seed}")
    if bool(FLAGS.config) == bool(FLAGS.resume):
        raise command.UsageError("Give either --config (see --list_configs) or --resume.")
    for name in ("init_from", "skill", "clip"):
        if FLAGS.resume and FLAGS[name].value:
            raise command.UsageError(f"--{name} starts a new run, so it goes with --config.")
    if FLAGS.ray_address and not FLAGS.env_processes:
        raise command.UsageError("Choose one of --ray_address and --noenv_processes.")
    if FLAGS.checkpoint and not FLAGS.init_from:
        raise command.UsageError("--checkpoint chooses among those of --init_from.")
    timestamp = command.folder_prefix(FLAGS.timestamp)

    from agents.cli import choose_run
    from agents.training.interface import execute
    from agents.training.launch import load_only_one_keras
    from envs.effects import require_effect
    from envs.vector.workers import InProcessWorker

    logdir = Path(FLAGS.logdir).expanduser()
    request = choose_run.Request(
        logdir,
        timestamp,
        overrides,
        FLAGS.trust_config,
        FLAGS.init_from,
        FLAGS.checkpoint,
        clip_flags.SKILL if FLAGS.clip else FLAGS.skill,
        clip_flags.name(FLAGS) or FLAGS.skill,
    )
    if FLAGS.resume:
        launch = choose_run.resumed(request, FLAGS.resume)
        if launch.folder == Path(FLAGS.resume).expanduser():
            _warn_if_given(["logdir", "timestamp"], "since the run continues in its own folder")
    else:
        launch = choose_run.configured(request, FLAGS.config, bool(FLAGS.timestamp))
    require_effect([launch.config], overrides)
    launch = dataclasses.replace(launch, workers=FLAGS.num_workers)
    if not FLAGS.env_processes:
        _warn_if_given(["num_workers"], "with --noenv_processes")
        idle.warn_if_given(launch.config, ["worker_timeout"], "with --noenv_processes")
        launch = dataclasses.replace(launch, start_worker=InProcessWorker, workers=1)
    load_only_one_keras(launch.config)
    stop, display = threading.Event(), progress_bar.Display(launch.config.steps)
    with (
        command.stop_on_signals(stop, lambda: not display.has_begun) as signals,
        contextlib.closing(display),
    ):
        execute(launch, display, FLAGS.ray_address, stop)
    return 128 + signals[0] if signals else 0


def _warn_if_given(names: list[str], reason: str) -> None:
    for name in names:
        if FLAGS[name].present:
            logging.warning("--%s has no effect %s.", name, reason)


if __name__ == "__main__":
    main()
