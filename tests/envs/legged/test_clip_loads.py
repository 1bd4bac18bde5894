"""The feet's shares and the joints' torques in a clip, against levers and MuJoCo's own dynamics."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from envs.legged.clip import motion
from envs.legged.clip.frames import Frames
from envs.legged.clip.loads import loads
from envs.legged.physics import mujoco_model
from tests.envs.legged.calm import CALM
from tests.envs.legged.clips import BOW, task_of

PERIOD, TIMES = 0.02, 0.02 * np.arange(41)


@pytest.fixture(scope="module")
def task():
    with task_of(BOW) as env:
        yield env


def loads_of(body, angles=None, heights=0 * TIMES):
    positions = np.outer(body.height + heights, (0, 0, 1))
    angles = np.broadcast_to(body.pose if angles is None else angles, (len(TIMES), 12))
    return loads(Frames(body, positions, Rotation.identity(len(TIMES)), angles), PERIOD)


def test_a_standing_robots_feet_share_its_weight_by_the_law_of_the_lever(task):
    body = task.body
    shares, torques = (each[20] for each in loads_of(body))
    assert shares @ body.feet[:, :2] == pytest.approx(body.whole.centre[:2], abs=0.001)
    assert shares.sum() == pytest.approx(1)
    assert torques == pytest.approx(body.standing_torques(), abs=0.1 * abs(torques).max())


@pytest.mark.parametrize(("acceleration", "factor"), [(-9.81, 0), (9.81, 2)])
def test_a_robot_that_falls_freely_needs_no_torque_and_one_that_rises_more(
    task, acceleration, factor
):
    moving = loads_of(task.body, heights=acceleration / 2 * TIMES**2).torques[20]
    assert moving == pytest.approx(factor * loads_of(task.body).torques[20], abs=0.1)


def test_a_lifted_leg_bears_nothing_and_holds_itself_up_as_in_mujoco(task):
    body, angles = task.body, task.body.pose.copy()
    angles[:3] = 0.4, 1.3, -2.5
    shares, torques = (each[20] for each in loads_of(body, angles))
    assert shares[0] < 0.01
    model = mujoco_model.built_robot(body, task.arguments).spec.compile()
    data, joints = mujoco.MjData(model), [model.joint(name) for name in body.joint_names[:3]]
    data.qpos[[joint.qposadr[0] for joint in joints]] = angles[:3]
    mujoco.mj_forward(model, data)
    wanted = data.qfrc_bias[[joint.dofadr[0] for joint in joints]]
    assert abs(wanted).min() > 0.1 and torques[:3] == pytest.approx(wanted, abs=0.03)


def test_soft_motors_hold_a_bow_far_better_since_the_targets_allow_for_its_load(monkeypatch):
    def error():
        with task_of([{**BOW[0], "time": 1}, {"time": 3}], stiffness=20, **CALM) as env:
            env.reset(seed=0)
            return [env.step(np.zeros(12))[4] for _ in range(150)][-1]["joint_error"]

    allowed = error()
    monkeypatch.setattr(
        motion,
        "loads",
        lambda *given: loads(*given)._replace(torques=np.zeros((len(given[0]), 12))),
    )
    assert allowed < error() / 3


def test_the_odometry_tells_a_push_from_the_clips_own_motion():
    with task_of([{**BOW[0], "time": 1}, {"time": 3}], odometry=True, **CALM) as env:
        env.reset(seed=0)
        felt = []
        for step in range(105):
            if step == 100:
                env.batch.physics.push(0, 0, 0.5)
            env.step(np.zeros(12))
            felt.append(env.batch.now["odometry"][0, :2])
    assert np.abs(felt[20:100]).max() < 0.08 and felt[-1][1] > 0.1
