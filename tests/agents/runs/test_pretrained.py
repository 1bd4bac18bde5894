import pytest

import configs
import envs
from agents.runs.opening import PRETRAINED, open_run, pretrained_folder
from agents.viewing.playback import PlaybackOptions, show

# Well above what standing still earns, with room for another processor's rounding.
LEAST_SCORES = {
    "hopper_fast": 1500,
    "hopper_kl": 1500,
    "walker_fast": 1300,
    "cheetah_fast": 2000,
    "ant_fast": 2000,
    "humanoid_fast": 2000,
    "minitaur_fast": 8,
    "minitaur_kl": 8,
    "minitaur_robust": 8,
    "trotting_fast": 4,
    "a1_walk": 2000,  # Between what the gait alone earns at best, and the policy at worst.
    "a1_rough": 1900,
    "a1_run": 1500,
    "a1_gaits": 2300,
    "a1_stairs": 2000,
    "a1_getup": 1400,  # Random actions earn about 1100.
    "minitaur_walk": 2000,
    "a1_bow": 900,  # A step on the clip earns nearly 5.
    "a1_jump": 650,
    "laikago_mimic": 1500,
}


def test_every_shipped_policy_is_listed_here():
    assert {folder.name for folder in PRETRAINED.iterdir()} == set(LEAST_SCORES)


@pytest.mark.slow
@pytest.mark.parametrize("name", LEAST_SCORES)
def test_shipped_policy_is_small_and_walks(name):
    run = open_run(pretrained_folder(name))
    assert sum(file.stat().st_size for file in run.folder.rglob("*")) < 1e6

    def good_episodes(count):
        options = PlaybackOptions(episodes=count, env_processes=False)
        episodes = show(run.config, run.checkpoint(), options)
        return sum(episode.score > LEAST_SCORES[name] for episode in episodes)

    assert good_episodes(2) == 2 or good_episodes(3) == 2  # Two of three, which two can settle.


@pytest.mark.slow
def test_the_a1s_gait_alone_does_not_reach_its_score():
    run = open_run(pretrained_folder("a1_walk"))
    config = run.adjusted(["env_args.action_scale=1e-9"])
    episodes = show(config, run.checkpoint(), PlaybackOptions(episodes=2, env_processes=False))
    assert max(episode.score for episode in episodes) < LEAST_SCORES["a1_walk"]


@pytest.mark.parametrize(
    "name", [n for n in LEAST_SCORES if n.startswith(("a1_", "minitaur_walk", "laikago"))]
)
def test_a_shipped_legged_policy_was_trained_by_todays_preset(name):
    preset, stored = configs.load(name), open_run(pretrained_folder(name)).config
    with (
        envs.make(preset.env, **preset.env_args) as fresh,
        envs.make(stored.env, **stored.env_args) as shipped,
    ):
        mine, theirs = dict(fresh.unwrapped.arguments), dict(shipped.unwrapped.arguments)
    weights = {name: weight for name, weight in mine.pop("reward_weights").items() if weight}
    assert weights.items() <= theirs.pop("reward_weights").items()
    assert mine == theirs | {"controller": None} and stored.steps == preset.steps
