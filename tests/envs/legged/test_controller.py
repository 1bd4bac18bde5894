"""The controller as a value, and the task with other gaits and numbers of legs."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

import envs.legged
from envs import EnvError
from envs.legged import QuadrupedEnv
from envs.legged.controller.data import Controller
from envs.legged.controller.gaits import GAITS, Gait
from tests.envs.legged.calm import CALM
from tests.envs.legged.probes import Alone, step_with_targets
from tests.envs.legged.stated import A1, HEXAPOD, SIX


def use_gait(monkeypatch, legs, phases, duty):
    monkeypatch.setitem(GAITS, "trot", Gait(dict(zip(legs, phases, strict=True)), duty, 2.0))


def test_a_controller_read_from_json_drives_as_the_task_does():
    route = [[0.4, 0.5, -0.3, 0.8], [1, 0, 0, 0]]
    with QuadrupedEnv(**A1, commands=route) as env:
        env.reset(seed=0)
        text = env.controller.model_dump_json()
        controller = Controller.model_validate_json(text)
        assert controller == env.controller
        assert json.loads(text)["stiffness"] == [24] * 12
        control = Alone(controller, phase=env.batch.memory["phase"][0])
        for step, action in enumerate(np.random.default_rng(0).uniform(-1.5, 1.5, (80, 12))):
            targets = control.step(route[step >= 20][1:], action=action)
            np.testing.assert_allclose(targets, step_with_targets(env, action)[1], atol=1e-9)
    assert not control.now["clock"].any()


@pytest.mark.parametrize(
    ("wanted", "walks"), [((0.01, 0, 0), False), ((0.05, -0.02, 0.05), False), ((0, 0.03, 0), True)]
)
def test_a_stick_in_the_dead_zone_starts_no_trot(wanted, walks):
    with QuadrupedEnv(**A1) as env:
        control = Alone(env.controller)
    for _ in range(20):
        control.step(wanted)
    now = control.now["amplitude"].item(), tuple(control.now["command"])
    assert now == ((1, wanted) if walks else (0, (0, 0, 0)))


def test_the_legs_step_on_while_the_body_comes_to_rest():
    with QuadrupedEnv(**A1) as env:
        control = Alone(env.controller)
    amplitudes = []
    for step in range(90):
        control.step((3, 0, 0) if step < 30 else (0, 0, 0))
        amplitudes.append(control.now["amplitude"].item())
        assert control.now["command"][0] <= 1
    # The command falls for 0.3 s, the legs step on for 0.5 s, and the clock fades in 0.2 s.
    assert np.flatnonzero(np.equal(amplitudes, 1))[-1] == pytest.approx(30 + 15 + 25, abs=2)
    assert not any(amplitudes[82:])


def test_targets_stay_within_the_joints_limits():
    with QuadrupedEnv(**A1 | {"action_scale": 9}) as env:
        control = Alone(env.controller)
    # The A1's file has these for the hip, the thigh and the knee.
    np.testing.assert_allclose(control.step(action=1), [0.8029, 4.1888, -0.9163] * 4, atol=1e-3)
    np.testing.assert_allclose(control.step(action=-1), [-0.8029, -1.0472, -2.6965] * 4, atol=1e-3)


def test_the_order_of_the_legs_in_a_config_does_not_matter():
    backward = {key: dict(reversed(A1[key].items())) for key in ("joints", "pose")}
    with QuadrupedEnv(**A1) as env, QuadrupedEnv(**A1 | backward) as other:
        assert other.controller == env.controller


@pytest.mark.parametrize(
    ("phases", "duty", "clock_sign"),
    [
        ((0, 0.5, 0.25, 0.75), 0.8, -1),
        ((0, 0, 0.5, 0.5), 0.6, 1),
        ((0, 0.25, 0.5, 0.75), 0.8, None),
    ],
    ids=["walk", "bound", "gallop"],
)
def test_each_foot_moves_as_its_row_of_the_table_says(phases, duty, clock_sign, monkeypatch):
    use_gait(monkeypatch, A1["joints"], phases, duty)
    with QuadrupedEnv(**A1 | {"load_shift": 0, "step_frequency": 0.25, "dead_zone": 0}) as env:
        ones = {"sensors": np.ones(len(env.observation_names["sensors"]))}
        if clock_sign:
            assert env.mirror_observation(ones)["sensors"][-2:].tolist() == [clock_sign] * 2
        else:
            with pytest.raises(EnvError, match="its gait"):
                env.mirror_observation(ones)
    control, offsets = Alone(env.controller), []
    for _ in range(400):  # Two strides, of which the second counts.
        offsets.append(control.step((0.02, 0, 0)) - env.gait_matrix[:, 0])
    strides = np.arange(1, 201) / 200
    for leg, phase in enumerate(phases):
        x, _, z = env.body.jacobian(leg) @ np.reshape(offsets[200:], (200, 4, 3))[:, leg].T
        assert (z > 1e-3).mean() == pytest.approx(1 - duty, abs=0.02)
        assert strides[z.argmax()] % 1 == pytest.approx((0.25 - phase) % 1, abs=0.011)
        assert z.max() == pytest.approx(A1["step_height"], rel=0.05)
        sweep = 0.02 * np.sin(math.tau * (strides + phase - 1 / 8))
        np.testing.assert_allclose(x, sweep, atol=1e-3)


def test_six_legs_walk_in_a_tripod():
    assert [GAITS["tripod"].phases[leg] for leg in SIX] == [0, 0.5, 0.5, 0, 0, 0.5]
    five = {key: {leg: HEXAPOD[key][leg] for leg in SIX[:5]} for key in ("joints", "pose")}
    with pytest.raises(EnvError, match="no gait for the legs"):
        QuadrupedEnv(**HEXAPOD | CALM | five)
    with QuadrupedEnv(**HEXAPOD | CALM, commands=[[3, 0.15, 0, 0]]) as env:
        infos = []
        for seed in range(6):  # The error of one start lies between 0.04 and 0.065.
            env.reset(seed=seed)
            infos += [env.step(np.zeros(18))[4] for _ in range(150)][50:]
        mirrored = dict(zip(env.action_names, env.mirror_action(np.arange(18)), strict=True))
    assert not any(info["fell"] for info in infos)
    assert np.mean([info["tracking_error"] for info in infos]) < 0.06
    assert np.mean([info["reward_footfall"] for info in infos]) > 0.9 * 0.5
    assert all(0.25 < np.mean([info[f"air_{leg}"] for info in infos]) < 0.6 for leg in SIX)
    assert mirrored["leg2_swing"] == -env.action_names.index("leg3_swing")


def test_only_the_physics_the_loader_and_the_windows_keys_call_pybullet():
    folder = Path(envs.legged.__file__).parent
    callers = {
        file.relative_to(folder).as_posix()
        for file in folder.rglob("*.py")
        if re.search(r"(import .*|from )\bpybullet\b|\bpybullet\.\w", file.read_text("utf-8"))
    }
    physics = {
        f"physics/{name}.py" for name in ("bullet", "bullet_world", "bullet_ground", "ghost")
    }
    assert callers == {*physics, "description/loading.py", "tasks/joystick.py"}
