import pytest

import configs
from configs.loading import preset_descriptions
from envs.effects import require_effect
from envs.our_tasks import OUR_TASKS

SERVOS = "env_args.accurate_motor_model_enabled=false"
WALKING, TROTTING = "pybullet_minitaur", "trotting_fast"


def check(name, overrides):
    require_effect([configs.load(name, overrides.split())], overrides.split())


@pytest.mark.parametrize(
    ("name", "idle", "cure"),
    [
        ("a1_walk", "env_args.slope=15", "env_args.terrains=slopes"),
        ("a1_walk", "env_args.push_speed=0 env_args.push_interval=1", "env_args.push_speed=1"),
        ("a1_walk", "max_length=3000", "env_args.max_episode_steps=3000"),
        ("a1_walk", "max_length=3000", "env_args.max_episode_steps=-1"),
        ("a1_walk", "env_args.max_episode_steps=3000", "max_length=3000"),
        ("a1_walk", "env_args.commands=tour env_args.full_stick=1", "env_args.commands=random"),
        (
            "a1_walk",
            "env_args.physics=mujoco env_args.mjcf=a1.xml env_args.mass=20",
            "env_args.mjcf=null",
        ),
        ("a1_walk", "env_args.push_speed=0 env_args.push_practice=2", "env_args.push_speed=1"),
        ("a1_walk", "env_args.growth=0.5", "env_args.terrains=rough"),
        ("a1_stairs", "env_args.commands=tour env_args.steered=1", "env_args.commands=random"),
        ("a1_gaits", "env_args.gait=pace", "env_args.gaits=[pace,trot]"),
        ("camera_reach", "max_length=100", "env_args.max_episode_steps=100"),
        (WALKING, f"{SERVOS} env_args.motor_kp=2", SERVOS.replace("false", "true")),
        (
            WALKING,
            f"{SERVOS} env_args.randomize.battery_voltage=9",
            SERVOS.replace("false", "true"),
        ),
        (WALKING, "env_args.kd_for_pd_controllers=1", SERVOS),
        (WALKING, "env_args.pd_control_enabled=true", SERVOS),
        (
            WALKING,
            "env_args.randomize.control_latency=[0,0.2]",
            "env_args.randomize.control_latency=[0,0.198]",
        ),
        (
            WALKING,
            "env_args.randomize.control_latency=0.3",
            f"{SERVOS} env_args.pd_control_enabled=false",
        ),
        (TROTTING, "env_args.pd_latency=0.1", "env_args.pd_latency=0.099"),
        (TROTTING, "env_args.control_latency=0.15", "env_args.action_repeat=3"),
        (TROTTING, f"{SERVOS} env_args.pd_latency=0", SERVOS.replace("false", "true")),
    ],
)
def test_an_argument_is_refused_until_it_has_an_effect(name, idle, cure):
    with pytest.raises(configs.ConfigError, match="has no effect"):
        check(name, idle)
    settings = dict(text.split("=") for text in f"{idle} {cure}".split())
    check(name, " ".join(map("=".join, settings.items())))


def test_what_only_shapes_a_walk_is_refused_for_getting_up():
    check("a1_walk", "env_args.dead_zone=0.1")
    with pytest.raises(configs.ConfigError, match="no effect unless the task is to walk"):
        check("a1_getup", "env_args.dead_zone=0.1")


def test_a_mapping_gives_its_keys():
    overrides = {"env_args": {"stair_depth": 1}}
    with pytest.raises(configs.ConfigError, match="stair_depth has no effect unless terrains"):
        require_effect([configs.load("a1_walk", overrides)], overrides)


def test_an_effect_in_one_cell_is_enough():
    cells = [["env_args.slope=30", f"env_args.terrains={kind}"] for kind in ("flat", "slopes")]
    require_effect([configs.load("a1_walk", cell) for cell in cells], cells[0])


@pytest.mark.parametrize("values", ["max_length=10,3000", "env_args.control_latency=0.01,0.3"])
def test_a_value_that_is_cut_short_is_refused_even_in_one_cell(values):
    key, _, listed = values.partition("=")
    cells = [f"{key}={value}" for value in listed.split(",")]
    with pytest.raises(configs.ConfigError, match=f"{key} has no effect"):
        require_effect([configs.load(TROTTING, cell) for cell in cells], cells)


@pytest.mark.parametrize("key", ["max_length", "train_length"])
def test_a_length_in_a_file_gets_a_warning(key, tmp_path, caplog):
    (tmp_path / "long.yaml").write_text(f"base: pendulum\n{key}: 500")
    require_effect([configs.load(tmp_path / "long.yaml")], [])
    assert f"{key} has no effect above 200" in caplog.text


def test_what_a_run_has_stored_gets_a_warning(caplog):
    require_effect([configs.load("a1_walk", ["env_args.slope=40"])], [])
    assert "env_args.slope has no effect unless terrains includes slopes" in caplog.text


def test_a_default_that_is_cut_short_gets_a_warning(caplog):
    check(TROTTING, "env_args.action_repeat=60")
    assert "control_latency has no effect unless it is at most 99 physics steps" in caplog.text


def test_no_preset_has_an_idle_argument(caplog):
    for config in map(configs.load, preset_descriptions()):
        if config.env in OUR_TASKS:
            require_effect([config], [])
    assert "no effect" not in caplog.text
