import subprocess
import sys

HEAVY = {"gym", "matplotlib", "pybullet", "ray", "scipy", "tensorflow"}


def test_run_folders_and_workers_load_nothing_heavy():
    code = """
import sys
import envs.vector.workers, envs.vector.cluster.connection
from agents.runs import checkpoints, folder, metrics, opening
envs.make("CartPole-v1").reset()
print(*sys.modules)
"""
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not HEAVY & set(loaded.stdout.split())
