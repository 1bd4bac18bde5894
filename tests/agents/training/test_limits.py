"""Runs that do not fit the machine, and settings that an environment silences."""

import pytest

from agents.training import limits
from configs import ConfigError, load
from envs.vector import footprint
from envs.vector.footprint import Footprint, Size
from envs.vector.group import EnvRecipe

MIB, GIB = 2**20, 2**30
HEAVY = """
from gymnasium.envs.classic_control import PendulumEnv

class Heavy(PendulumEnv):
    def reset(self, **kwargs):
        print("Loading the world.")
        self.world = b"x" * 50 * 2**20
        return super().reset(**kwargs)
"""


def check(env="Pendulum-v1", local=True, **settings):
    recipe = EnvRecipe(env, {}, 10)
    config = load("pendulum", {"env": env, **settings})
    limits.require_feasible(config, recipe.probe(), recipe if local else None, workers=2)


def test_the_environments_own_memory_counts_where_they_run_here(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "usable_memory", lambda: 16 * GIB)
    (tmp_path / "heavy.py").write_text(HEAVY)
    check(f"{tmp_path}/heavy.py:Heavy", local=False, num_agents=4096)
    with pytest.raises(ConfigError, match=r"4,096 agents need 20\d\.\d GiB.* takes 50\.\d MiB"):
        check(f"{tmp_path}/heavy.py:Heavy", num_agents=4096)


def test_an_ordinary_run_is_not_kept_waiting(monkeypatch):
    monkeypatch.setattr(limits, "usable_memory", lambda: 8 * GIB)
    monkeypatch.setattr(limits, "_ample_env_bytes", lambda: 64 * MIB)  # Ours has run other tests.
    measured = []
    monkeypatch.setattr(footprint, "measure", measured.append)
    check(num_agents=64)
    assert not measured


def test_ulimit_holds_for_each_process_by_itself(monkeypatch):
    sizes = Footprint(Size(MIB, 200 * MIB), Size(MIB, 30 * MIB))
    monkeypatch.setattr(footprint, "measure", lambda recipe: sizes)
    monkeypatch.setattr(limits, "address_space", lambda: 4 * GIB)
    check(num_agents=200)
    with pytest.raises(ConfigError, match=r"worker with 150 .* 4\.6 GiB .*ulimit -v"):
        check(num_agents=300)
    monkeypatch.setattr(limits, "address_space", lambda: GIB)
    with pytest.raises(ConfigError, match=r"TensorFlow .*ulimit -v"):
        check()


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"env": "CartPole-v1", "init_logstd": 0}, "'init_logstd' has no effect with discrete"),
        ({"env": "CartPole-v1", "scale_observ": "box"}, "'scale_observ' has no effect when"),
        ({"max_length": 500}, "'max_length' has no effect on episodes, which end after 200"),
    ],
)
def test_a_setting_that_the_environment_silences_gets_a_warning(settings, warning, caplog):
    check(settings.get("env", "Pendulum-v1"), local=False)
    assert not caplog.messages
    check(local=False, **settings)
    assert warning in caplog.text
