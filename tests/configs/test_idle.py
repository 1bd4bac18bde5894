"""A setting that does nothing gets a warning, and the config still loads."""

import pytest

from configs import idle, load, loading, preset_descriptions


@pytest.mark.parametrize("name", preset_descriptions())
def test_a_preset_does_not_warn(name, caplog):
    load(name, ["steps=100", "eval_episodes=0"])
    assert not caplog.messages


@pytest.mark.parametrize(
    ("name", "overrides", "warning"),
    [
        (
            "pendulum",
            "network=linear policy_layers=8",
            "'policy_layers' has no effect unless the policy has a hidden layer",
        ),
        ("pendulum", "objective=clipped kl_target=0.01", "'kl_target' has no effect unless"),
        ("pendulum", "clip_ratio=0.1", "'clip_ratio' has no effect unless objective is clipped"),
        ("pendulum", "eval_share=0.1 eval_every=9", "unless eval_every is null"),
        ("pendulum", "eval_episodes=0 eval_video=true eval_every=9", "'eval_every', 'eval_video'"),
        ("pendulum", "network=linear value_layers= activation=elu", "unless there are hidden"),
        ("pendulum", "network=recurrent gru_units=4 policy_layers=8", "does not replace"),
        ("pendulum", "kl_cutoff_coef=0 kl_cutoff_factor=3", "kl_cutoff_coef is above 0"),
        ("pendulum", "minibatch_order=shuffled", "unless minibatch_size"),
        ("ant_fast", "train_length=1000", "unless it is below max_length"),
        ("ant_fast", "time_limit=terminal", "'train_length' (500) needs time_limit: bootstrap"),
        ("pendulum", "kl_init_penalty=0 kl_cutoff_coef=0 kl_target=1", "'kl_target' has no"),
        ("pendulum", "discount=0 gae_lambda=0.9", "unless discount is above 0"),
    ],
)
def test_an_idle_setting_is_named(name, overrides, warning, caplog):
    load(name, overrides.split())
    (message,) = caplog.messages
    assert warning in message


@pytest.mark.parametrize(
    "overrides",
    [
        "lr_schedule=adaptive kl_target=0.02",
        "time_limit=terminal train_length=None",
        "eval_episodes=0 eval_video=false",
        "network=net.py:Net policy_layers= value_layers= activation=elu",
    ],
)
def test_a_setting_that_is_read_or_switched_off_is_not(overrides, caplog):
    load("ant_fast", overrides.split())
    assert not caplog.messages


def test_the_users_bases_count_and_a_stored_config_does_not(tmp_path, caplog):
    (tmp_path / "lab.yaml").write_text("base: pendulum\nclip_ratio: 0.1")
    (tmp_path / "mine.yaml").write_text("base: lab.yaml")
    config = load(tmp_path / "mine.yaml")
    assert "'clip_ratio'" in caplog.text
    caplog.clear()
    (tmp_path / "config.yaml").write_text(loading.dump_stored(config))
    loading.override(load(tmp_path / "config.yaml"), ["steps=5"])
    assert not caplog.messages


def test_playback_reads_few_settings(caplog):
    idle.warn_in_playback(load("pendulum", ["max_length=5", "temperature=2", "activation=relu"]))
    assert caplog.messages == ["Setting 'temperature' has no effect when a policy is played."]
