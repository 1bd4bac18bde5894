import pytest

from agents.runs.opening import open_run, pretrained_folder
from agents.training.fine_tuning import starting_from
from configs import load
from configs.retuned import EARLIER, as_begun
from envs.registry import make
from envs.spaces import Spaces
from tests.playback_helpers import random_run

FILES = {file.name.partition(".")[0]: file for file in sorted(EARLIER.glob("*.yaml"))}


@pytest.mark.parametrize("name", FILES)
def test_an_earlier_run_keeps_its_tuning_but_not_against_the_user(name):
    stored = load(FILES[name], {"steps": 5})
    assert dict(stored) != dict(load(name, {"steps": 5}))
    assert dict(as_begun(load(name, {"steps": 9}), stored)) == dict(stored, steps=9)


@pytest.mark.parametrize("name", FILES)
def test_a_run_of_today_is_left_alone(name):
    today, shipped = load(name), open_run(pretrained_folder(name)).config
    assert dict(shipped) == dict(today, seed=shipped.seed)
    assert as_begun(today, shipped) == today


def test_fine_tuning_an_earlier_run_takes_only_the_shape_of_its_networks(tmp_path):
    with make("HopperBulletEnv-v0") as env:
        spaces = Spaces.of_env(env)
    earlier = load(FILES["hopper_fast"])
    shape = {key: getattr(earlier, key) for key in earlier.structural_changes(load("pendulum"))}
    parent = random_run(tmp_path / "run", spaces, **shape)
    config, _ = starting_from(parent, None, load("hopper_fast"))
    assert (config.sde_every, config.num_agents) == (4, load("hopper_fast").num_agents)
