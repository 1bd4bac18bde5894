"""Simulates logs from random motors, and shows how near minitaur-identify comes to them.

Usage: python -m benchmarks.identify CONFIG FIRST_SEED COUNT
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import configs
from envs.legged.fitting.identification import identify
from envs.legged.fitting.robot_log import read_log
from envs.legged.fitting.stand import QUANTITIES
from envs.registry import make
from tests.envs.legged import stand_logs


def main(name: str, first_seed: int, count: int) -> None:
    config = configs.load(name)
    task = make(config.env, **config.env_args).unwrapped
    body, given = task.body, task.arguments
    gains, kinds = (given.stiffness[0], given.damping[0]), body.joints_per_leg
    usual = np.array([given.per_joint(name)[:kinds] for name in QUANTITIES])
    print(f"Errors of the delay in ms, and in % of {', '.join(QUANTITIES)}, from hip to foot")
    for seed in range(first_seed, first_seed + count):
        random = np.random.default_rng(seed)
        true = usual * np.exp(random.uniform(np.log(0.5), np.log(4), usual.shape))
        truth = dict(zip(QUANTITIES, true, strict=True), latency=random.integers(41) / 1000)
        columns = stand_logs.simulated(
            stand_logs.welded_model(task), body, truth, gains, 20, seed=seed
        )
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "log.csv")).write_text(stand_logs.as_csv(columns))
            found = identify(body, given, read_log(path, body, np.ones((2, len(body.joints)))))
        delay = 1000 * (found.fitted.delay - truth["latency"]) + 0 * found.margins.delay
        errors = 100 * (found.fitted.joints + 0 * found.margins.joints)[:, :kinds] / true - 100
        cells = " ".join(f"{error:+4.0f}" for error in errors.ravel())
        print(f"Seed {seed}: {delay:+.1f} | {cells} {found.objection or ''}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
