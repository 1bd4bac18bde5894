"""Measures every speed ratio of docs/speed.md, each side by side. Run it on a quiet machine.

Usage: python -m benchmarks.speed [--original=PYTHON] [--release=FOLDER] [--unilab=FOLDER]
           [--robot=CONFIG ...] [PART ...]
The parts, all by default: steps, minitaur, hopper, start, sb3, cnn, fast, loop, zoo, scale,
ray, cluster, release, legged, unilab, playing.
"""

import functools
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from absl import app, flags

import configs
import envs
from benchmarks import bare_steps, camera_work, cluster_costs, minitaur_steps, walker_steps
from benchmarks.watched_run import median_speed, watch
from configs.schema import ORIGINAL_WAYS
from envs.bullet import pybullet
from envs.machine import usable_cores

ORIGINAL = flags.DEFINE_string("original", None, "A Python in which the original runs.")
RELEASE = flags.DEFINE_string("release", None, "A checkout of the last release.")
UNILAB = flags.DEFINE_string("unilab", None, "A virtual environment that has unilab[mujoco].")
ROBOTS = flags.DEFINE_multi_string("robot", [], "A further config, which the release reads too.")
REPEATS = flags.DEFINE_integer("repeats", 3, "Repeats of each training measurement.")

EPOCH = 25 * 1000  # The original trains for this many steps, then evaluates for as many.
ZOO_STEPS = 2_000_000
MINITAUR = ["env=MinitaurBulletEnv-v0", "env_args.pd_control_enabled=true"]
HOPPER = ["env=HopperBulletEnv-v0"]
# With these, the `pendulum` preset has the original's defaults.
ORIGINAL_DEFAULTS = ["max_length=1000", "num_agents=25", *map("=".join, ORIGINAL_WAYS.items())]
IN_MUJOCO, IN_PYBULLET = ["env_args.physics=mujoco"], ["env_args.physics=pybullet"]
# With these, today's legged configs have the networks and optimizer of 3fecc37's quadrupeds.
AS_RELEASED = ["frame_stack=1", "estimate=null", "optimizer=AdamOptimizer"]
Lines = Iterator[str]


def speed(config: str, overrides: list[str], stretch: int, **place: Any) -> float:
    """At the start of a whole run, without evaluation, from the end of its first rollout on."""
    settings = [*overrides, "eval_episodes=0"]
    loaded = configs.load(config, settings)
    first = loaded.num_agents * (loaded.rollout_length if loaded.workers_act else 1)
    samples = watch(config, settings, stop_at=first + stretch * REPEATS.value, **place)
    return median_speed(samples, stretch)


def training_speed(config: str, overrides: list[str], stretch: int) -> float:
    """A short run would never evaluate, so evaluation is charged its whole default share."""
    return speed(config, overrides, stretch) * (1 - configs.load(config).eval_share)


def their_speed(*command: str) -> float:
    run = subprocess.run([*command, str(REPEATS.value)], check=True, capture_output=True, text=True)
    return statistics.median(map(float, re.findall(r"^steps/s (\S+)", run.stdout, re.MULTILINE)))


def against_original(label: str, task: str, ours: float) -> str:
    if not ORIGINAL.value:
        return f"{label}: {ours:.0f} steps/s. The ratio to the original needs --original."
    theirs = their_speed(ORIGINAL.value, str(Path(__file__).with_name("time_original.py")), task)
    return f"{label}: {ours / theirs:.2f} times the original ({ours:.0f} and {theirs:.0f} steps/s)"


def physics_seconds_per_step() -> float:
    """Time inside stepSimulation for one Minitaur alone, under an untrained policy's actions."""
    step_simulation, spent, repeats = pybullet.stepSimulation, [], []

    def timed(*arguments: int) -> None:
        start = time.perf_counter()
        step_simulation(*arguments)
        spent.append(time.perf_counter() - start)

    with (
        mock.patch.object(pybullet, "stepSimulation", timed),
        envs.make("MinitaurBulletEnv-v0", pd_control_enabled=True) as env,
    ):
        for seed in range(7):
            env.reset(seed=seed)
            spent.clear()
            for action in np.random.default_rng(seed).normal(0, 1 / np.e, (300, 8)).clip(-1, 1):
                env.step(action)
            repeats.append(sum(spent) / 300)
    return statistics.median(repeats)


def steps() -> Lines:
    for label, ratio in walker_steps.measure() + minitaur_steps.measure():
        yield f"{label}: {ratio:.2f}"


def minitaur() -> Lines:
    before = physics_seconds_per_step()
    ours = training_speed("pendulum", MINITAUR + ORIGINAL_DEFAULTS, EPOCH)
    limit = usable_cores() / statistics.mean([before, physics_seconds_per_step()])
    yield f"Training Minitaur: {ours / limit:.0%} of the physics limit ({ours:.0f} of {limit:.0f})"
    yield against_original("Training Minitaur", "minitaur", ours)


def hopper() -> Lines:
    ours = training_speed("pendulum", HOPPER + ORIGINAL_DEFAULTS, EPOCH)
    yield against_original("Training Hopper", "HopperBulletEnv-v0", ours)


def start() -> Lines:
    importing = "import tensorflow"
    pairs = []
    for _ in range(REPEATS.value):
        started = time.time()
        program = f"{importing}; import time; print(time.time())"
        run = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
        first = watch("pendulum", [*MINITAUR, *ORIGINAL_DEFAULTS, "steps=1", "eval_episodes=0"])[0]
        pairs.append((first.seconds, float(run.stdout) - started))
    ratio = statistics.median(ours / imports for ours, imports in pairs)
    ours, imports = np.median(pairs, 0)
    yield f"Start to first step: {ratio:.2f} times the import ({ours:.1f} and {imports:.1f} s)"


def sb3_speed(recipe: str, env_id: str) -> float:
    command = sys.executable, "-m", "benchmarks.time_sb3", recipe, env_id
    return max(their_speed(*command, vector) for vector in ("dummy", "subproc"))


def sb3() -> Lines:
    stretch = 16 * 512
    theirs = sb3_speed("equal", "HopperBulletEnv-v0")
    # SB3 has one optimizer for its two networks. The gradients to compute are the same.
    for label, optimizers in {
        "an optimizer per network": [],
        "one optimizer": ["shared_optimizer=true", "value_loss_coef=0.5"],
    }.items():
        ours = speed("clipped_hopper", ["stop_kl=null", *optimizers], stretch)
        yield f"Equal work, {label}: {ours / theirs:.2f} times SB3 ({ours:.0f} and {theirs:.0f})"


def cnn() -> Lines:
    theirs = sb3_speed("cnn", "")
    ours = speed("camera_reach", camera_work.SETTINGS, camera_work.AGENTS * camera_work.ROLLOUT)
    yield f"Equal work on pixels: {ours / theirs:.2f} times SB3 ({ours:.0f} and {theirs:.0f})"


def against_bare_steps(name: str, stretch: int) -> str:
    ours, bare = bare_steps.side_by_side(name, stretch * REPEATS.value)
    ours *= 1 - configs.load(name).eval_share
    return f"{name}: {ours / bare:.0%} of its bare robots ({ours:.0f} and {bare:.0f})"


def fast() -> Lines:
    yield against_bare_steps("minitaur_fast", 2048)


def loop() -> Lines:
    yield against_bare_steps("pybullet_minitaur", 30_000)  # A stretch holds at least one update.


def zoo() -> Lines:
    for name in ("hopper_fast", "walker_fast", "cheetah_fast", "ant_fast"):
        config = configs.load(name)
        theirs = ZOO_STEPS / sb3_speed("zoo", config.env) / 60
        ours = config.steps / training_speed(name, [], 64 * 1024) / 60
        yield f"{name}: {ours / theirs:.2f} of the Zoo's time ({ours:.1f} and {theirs:.1f} minutes)"


def scale() -> Lines:
    # HalfCheetah's episodes all have the same length, so every update has the same size.
    base = ["env=HalfCheetahBulletEnv-v0", "max_length=200", "eval_episodes=0"]
    for agents, episodes in ((10, 10), (10, 100), (100, 100)):
        stretch = 200 * max(episodes, 30)
        sizes = [f"num_agents={agents}", f"update_every={episodes}"]
        samples = watch("pendulum", [*base, *sizes], stop_at=agents + stretch * REPEATS.value)
        yield (
            f"{agents} agents, {episodes} episodes per update: "
            f"{1e6 / median_speed(samples, stretch):.0f} µs a step, "
            f"{max(sample.memory for sample in samples) / 1e6:.0f} MB"
        )


def ray() -> Lines:
    config, stretch = "_fast_sde", 4 * 8192  # Its updates are large.
    before = speed(config, HOPPER, stretch)
    on_ray = {
        latency: speed(config, HOPPER, stretch, ray_address="local", latency=latency)
        for latency in (0, 0.05)
    }
    local = statistics.mean([before, speed(config, HOPPER, stretch)])
    for latency, actors in on_ray.items():
        yield (
            f"Hopper on Ray, {1000 * latency:.0f} ms added to every message: "
            f"{actors / local:.0%} of local ({actors:.0f} and {local:.0f} steps/s)"
        )


def cluster() -> Lines:
    return cluster_costs.estimate()


def release() -> Lines:
    """Both train at once, on the same cores, so that the machine's drift hits them alike."""
    training = functools.partial(watch, "hopper_fast", ["eval_episodes=0"], stop_at=250_000)
    with ThreadPoolExecutor(2) as threads:
        runs = list(threads.map(lambda at: training(checkout=at), (None, RELEASE.value)))
    start = max(next(s.seconds for s in run if s.step > 30_000) for run in runs)
    window = start, min(run[-1].seconds for run in runs)
    ours, theirs = (
        np.ptp(np.interp(window, [s.seconds for s in run], [s.step for s in run])) for run in runs
    )
    peaks = " and ".join(f"{max(s.memory for s in run) / 1e6:.0f}" for run in runs)
    yield f"hopper_fast: {ours / theirs:.2f} times the release's speed, with {peaks} MB"


def _legged_speed(config: str, overrides: list[str], **place: Any) -> tuple[float, float]:
    """Steps a second and the peak megabytes, once the first falls are over."""
    first, stretch = 12 * 4096, (32 if set(IN_MUJOCO) <= set(overrides) else 8) * 4096
    stop_at = first + stretch * REPEATS.value
    samples = watch(config, [*overrides, "eval_episodes=0"], stop_at=stop_at, **place)
    later = [sample for sample in samples if sample.step >= first]
    return median_speed(later, stretch), max(sample.memory for sample in samples) / 1e6


def legged() -> Lines:
    """Each takes turns with the release, and learns as it does unless by the default recipe."""
    in_graph = [*IN_MUJOCO, *AS_RELEASED, "objective=kl_penalty", "act_in=graph"]
    ways = {robot: {"MuJoCo, with the default recipe": IN_MUJOCO} for robot in ROBOTS.value}
    ways["a1_walk"] = {
        "MuJoCo": [*IN_MUJOCO, *AS_RELEASED],
        "MuJoCo, in the in-graph loop": in_graph,
        "MuJoCo, with the default recipe": IN_MUJOCO,
        "PyBullet": [*IN_PYBULLET, *AS_RELEASED],
        "PyBullet, with the default recipe": IN_PYBULLET,
    }
    for config, variants in ways.items():
        theirs, their_memory = _legged_speed(config, [], checkout=RELEASE.value)
        for label, overrides in variants.items():
            ours, memory = _legged_speed(config, overrides)
            yield (
                f"{Path(config).stem} in {label}: {ours / theirs:.2f} times the release "
                f"({ours:.0f} and {theirs:.0f} steps/s, {memory:.0f} and {their_memory:.0f} MB)"
            )


def unilab() -> Lines:
    """Each side has its own recipe, and UniLab trains its Go2."""
    if not UNILAB.value:
        yield "The ratio to UniLab needs --unilab."
        return
    command = [str(Path(UNILAB.value, "bin/train")), "--algo", "ppo", "--sim", "mujoco"]
    command += ["--task", "go2_joystick_flat", "training.no_play=true"]
    with tempfile.TemporaryDirectory() as folder:
        # It looks for its robots where a checkout of it has them.
        Path(folder, "src").symlink_to(
            next(Path(UNILAB.value).resolve().glob("lib/*/site-packages"))
        )
        command += [f"algo.max_iterations={REPEATS.value + 1}", f"training.log_root={folder}"]
        run = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    theirs = statistics.median(map(float, re.findall(r"Steps per second: *(\d+)", run.stdout)[1:]))
    ours, _ = _legged_speed("a1_walk", IN_MUJOCO)
    yield f"a1_walk in MuJoCo: {ours / theirs:.2f} times UniLab ({ours:.0f} and {theirs:.0f})"


def playing() -> Lines:
    """Whole commands, which take turns with the release's. A video is of 5 s."""
    films = {"a1_walk": 250, "a1_rough": 250, "minitaur_fast": 500, "hopper_fast": 303}
    commands = [f"visualize --pretrained={n} --set=max_length={k}" for n, k in films.items()]
    commands += [f"evaluate --pretrained=a1_walk {x}" for x in ("--num_episodes=50", "--report")]
    for command in commands:
        places = Path(__file__).parent.parent, Path(RELEASE.value)
        times = [[_timed(command, at) for at in places] for _ in range(REPEATS.value)]
        (ours, our_cpu), (theirs, their_cpu) = np.median(times, 0)
        yield (
            f"{command}: {theirs / ours:.2f} times the release's speed ({ours:.1f} and "
            f"{theirs:.1f} s), and {their_cpu / our_cpu:.2f} by processor time"
        )


def _timed(command: str, checkout: Path) -> tuple[float, float]:
    """Seconds by the clock, and of all processors."""
    name, *arguments = command.split()
    program = [sys.executable, "-c", f"from agents.cli.{name} import main; main()", *arguments]
    with tempfile.TemporaryDirectory() as folder:
        before = os.times()
        subprocess.run(
            [*program, f"--outdir={folder}"],
            cwd=checkout,
            env=os.environ | {"PYTHONPATH": str(checkout.resolve())},
            check=True,
            capture_output=True,
        )
        _, _, user, system, clock = np.subtract(os.times(), before)
    return clock, user + system


_TRAINING = (minitaur, hopper, start, sb3, cnn, fast, loop, zoo, scale, ray, cluster)
PARTS = {part.__name__: part for part in (steps, *_TRAINING, release, legged, unilab, playing)}


def main(arguments: list[str]) -> None:
    if unknown := set(arguments[1:]) - set(PARTS):
        raise app.UsageError(f"Unknown parts: {', '.join(unknown)}.")
    for name in arguments[1:] or PARTS:
        lacks_release = PARTS[name] in (release, legged, playing) and not RELEASE.value
        for line in [f"{name} needs --release."] if lacks_release else PARTS[name]():
            print(line, flush=True)


if __name__ == "__main__":
    app.run(main)
