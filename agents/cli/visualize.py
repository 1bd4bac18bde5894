"""Plays a saved policy. Writes a video of each episode, and scores.json.

Usage: minitaur-visualize --logdir=RUN --outdir=DIR [--checkpoint=NAME] [--num_episodes=N]
       minitaur-visualize --pretrained=NAME --outdir=DIR
       minitaur-visualize --logdir=RUN --web [--port=N] [--host=ADDRESS]
       minitaur-visualize --logdir=RUN --gui --drive
       minitaur-visualize --config=ROBOT.yaml --clip=FILE --outdir=DIR
"""

import importlib.util
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags, logging

from agents.cli import clip_flags, command, policy_flags, steering_flags

if TYPE_CHECKING:
    from agents.runs.opening import SavedRun
    from configs import Config

_SIDES = range(16, 4097)
_SLOWEST = 100
_MOST_VIDEOS = 1000
_FOR_A_CLIP = ("config", "clip", "outdir", "gif", "size", "camera_", "slow_motion", "set")
_NOT_FOR_THE_WEB = ("outdir", "num_episodes", "num_agents", "video", "gif", "gui", "size")

FLAGS = flags.FlagValues()
policy_flags.define(FLAGS)
flags.DEFINE_string(
    "outdir",
    None,
    "The folder for the videos and scores.json. Earlier ones move to earlier-N.",
    FLAGS,
)
flags.DEFINE_integer("num_episodes", 1, "Episodes in all.", 1, 10**6, flag_values=FLAGS)
flags.DEFINE_integer(
    "num_agents",
    None,
    "Episodes played at once. Default: one per core.",
    1,
    1024,
    flag_values=FLAGS,
)
policy_flags.define_playing(FLAGS)
flags.DEFINE_bool("video", True, "Films the episodes. --novideo only scores them.", FLAGS)
flags.DEFINE_bool("gif", False, "Writes GIFs in place of MP4s.", FLAGS)
flags.DEFINE_bool("gui", False, "Plays in PyBullet's window in place of filming.", FLAGS)
flags.DEFINE_bool("web", False, "Plays live in a browser, where a legged robot is steered.", FLAGS)
flags.DEFINE_string("host", "127.0.0.1", "The address on which --web listens.", FLAGS)
flags.DEFINE_integer(
    "port", 8080, "The port of --web. 0 takes any free one.", 0, 65535, flag_values=FLAGS
)
flags.DEFINE_string("size", None, "The videos' size in pixels, such as 1280x720.", FLAGS)
flags.DEFINE_float(
    "camera_distance", None, "Metres from the camera to the robot.", flag_values=FLAGS
)
flags.DEFINE_float(
    "camera_yaw", None, "The camera's angle around the robot, in degrees.", flag_values=FLAGS
)
flags.DEFINE_float(
    "camera_pitch",
    None,
    "The camera's tilt in degrees: 0 is level, and -90 looks down from above.",
    flag_values=FLAGS,
)
flags.DEFINE_float(
    "slow_motion", None, "Plays this many times slower than real time.", flag_values=FLAGS
)
steering_flags.define(FLAGS)
policy_flags.define_tricks(FLAGS)
flags.DEFINE_string("config", None, "A robot's config, to film its clip without a policy.", FLAGS)
clip_flags.define(FLAGS)


def main() -> None:
    command.run(__doc__, FLAGS, _visualize)


def _visualize(arguments: list[str]) -> None:
    overrides = command.overrides(FLAGS, arguments)
    if FLAGS.config or clip_flags.overrides(FLAGS):
        return _film_clip(overrides)
    policy_flags.require_one_policy(FLAGS)
    _require_usable_web()
    if FLAGS.gif and (FLAGS.gui or not FLAGS.video):
        raise command.UsageError("--gif goes with neither --gui nor --novideo.")
    steering_flags.require_usable(FLAGS)
    if FLAGS.num_episodes > _MOST_VIDEOS and FLAGS.video and not FLAGS.gui:
        raise command.UsageError(
            f"--num_episodes makes a video of each, and the limit is {_MOST_VIDEOS:,}. "
            "To score more episodes, pass --novideo or use minitaur-evaluate."
        )
    if not FLAGS.outdir and FLAGS.video and not (FLAGS.gui or FLAGS.web):
        raise command.UsageError("Give --outdir, the folder for the videos, or --web to watch.")
    size, view, slow_motion = _size(), _view(), _slow_motion()
    if FLAGS.gui:
        command.require_display()
        if (FLAGS.num_agents or 1) > 1:
            logging.warning("--num_agents has no effect with --gui, which shows one robot.")
    overrides += policy_flags.temperature_override(FLAGS)

    if FLAGS.web:
        from agents.export.additions import Additions
        from agents.viewing.web.live import LiveOptions, serve

        added = Additions.of(None, FLAGS.trick, FLAGS.trust_config)
        live = LiveOptions(
            FLAGS.host, FLAGS.port, FLAGS.checkpoint, FLAGS.seed, view, slow_motion, added
        )
        return serve(policy_flags.chosen_folder(FLAGS), lambda run: _config(run, overrides), live)

    from agents.viewing.playback import PlaybackOptions, show

    run, checkpoint = policy_flags.chosen_run(FLAGS).at(FLAGS.checkpoint)
    config = _config(run, overrides)
    options = PlaybackOptions(
        outdir=Path(FLAGS.outdir).expanduser() if FLAGS.outdir else None,
        episodes=FLAGS.num_episodes,
        agents=FLAGS.num_agents,
        seed=FLAGS.seed,
        output="window" if FLAGS.gui else "gif" if FLAGS.gif else "mp4" if FLAGS.video else None,
        env_processes=FLAGS.env_processes,
        size=size,
        view=view,
        slow_motion=slow_motion,
    )
    episodes = show(config, checkpoint, options)
    for episode in episodes:
        print(f"Episode {episode.number}: score {episode.score:.2f} in {episode.length} steps")
    mean = sum(episode.score for episode in episodes) / len(episodes)
    print(
        f"Mean score {mean:.2f}."
        + (f" The results are in {options.outdir}" if options.outdir else "")
    )


def _film_clip(overrides: list[str]) -> None:
    if not (FLAGS.config and FLAGS.outdir):
        raise command.UsageError(
            "To film a clip, give the robot's --config and --outdir. A run has its own clip."
        )
    for name in (name for name in FLAGS if FLAGS[name].present):
        if not name.startswith(_FOR_A_CLIP):
            raise command.UsageError(f"--{name} is for a policy, and --config films a clip alone.")

    from agents.viewing.clip_film import film_clip
    from configs import loading

    config = loading.load(FLAGS.config, overrides + clip_flags.overrides(FLAGS), clip_flags.SKILL)
    if "clip" not in config.env_args:
        raise command.UsageError(f"{FLAGS.config} has no clip. Give one with --clip.")
    outdir, output = Path(FLAGS.outdir).expanduser(), "gif" if FLAGS.gif else "mp4"
    print(film_clip(config, outdir, output, _size(), _view(), _slow_motion()))


def _config(run: "SavedRun", given: list[str]) -> "Config":
    from agents.model.restoring import playing_config
    from envs.effects import require_effect

    overrides = given + policy_flags.physics_overrides(FLAGS, run)
    steering = steering_flags.overrides(FLAGS, run, overrides)
    config = playing_config(run, [*steering, *overrides], FLAGS.trust_config)
    require_effect([config], overrides)
    return config


def _require_usable_web() -> None:
    if not FLAGS.web:
        for name in ("host", "port", "trick"):
            if FLAGS[name].present:
                raise command.UsageError(f"--{name} needs --web.")
        return
    for name in _NOT_FOR_THE_WEB:
        if (value := FLAGS[name].value) != FLAGS[name].default:
            raise command.UsageError(
                f"--{'no' if value is False else ''}{name} does not go with --web, which shows "
                "one robot until you stop it, and writes nothing."
            )
    if not importlib.util.find_spec("viser"):
        raise command.UsageError(
            "--web needs the web extra's packages: pip install 'viser>=1.1.1,<1.2' 'websockets>=15'"
        )


def _size() -> tuple[int, int] | None:
    if FLAGS.size is None:
        return None
    if FLAGS.gui or not FLAGS.video:
        raise command.UsageError("--size is for videos, and goes with neither --gui nor --novideo.")
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", FLAGS.size)
    if not match:
        raise command.UsageError(f"--size is WIDTHxHEIGHT, such as 1280x720, not '{FLAGS.size}'.")
    width, height = int(match[1]), int(match[2])
    if width not in _SIDES or height not in _SIDES:
        raise command.UsageError(
            f"Each side of --size must be from {_SIDES[0]} to {_SIDES[-1]} pixels."
        )
    if (width % 2 or height % 2) and not FLAGS.gif:
        even = f"{width + width % 2}x{height + height % 2}"
        raise command.UsageError(f"An MP4 needs sides of even length. Use --size={even}.")
    return width, height


def _view() -> dict[str, float]:
    given = {name: _shown_number(f"camera_{name}") for name in ("distance", "yaw", "pitch")}
    view = {name: value for name, value in given.items() if value is not None}
    if view.get("distance", 1) <= 0:
        raise command.UsageError("--camera_distance must be more than 0 metres.")
    if abs(view.get("pitch", 0)) > 90:
        raise command.UsageError("--camera_pitch must be from -90 to 90 degrees.")
    return view


def _slow_motion() -> float:
    factor = _shown_number("slow_motion")
    if factor is not None and not 1 <= factor <= _SLOWEST:
        raise command.UsageError(
            f"--slow_motion must be from 1 to {_SLOWEST}: 4 plays at a quarter of the real speed."
        )
    return factor or 1.0


def _shown_number(name: str) -> float | None:
    """The value of a flag that changes what a video or the window shows."""
    value = FLAGS[name].value
    if value is not None and not (FLAGS.video or FLAGS.gui):
        raise command.UsageError(f"--{name} does nothing with --novideo.")
    if value is not None and not math.isfinite(value):
        raise command.UsageError(f"--{name} must be a finite number, not {value}.")
    return value
