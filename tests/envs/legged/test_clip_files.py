"""A clip's forms give the same motion, and one that cannot be right is refused with the cause."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import configs
from configs.errors import warn_once
from envs.errors import EnvError
from envs.legged import MimicEnv
from tests.envs.legged.clips import (
    BOW,
    JOINTS,
    RATE,
    ROOT,
    SPEED,
    TURN,
    csv_text,
    motion_of,
    rows,
    task_of,
)
from tests.envs.legged.stated import A1

ROWS = rows()


def deep_mimic(table, **more):
    frames = np.column_stack([np.full(len(table), 1 / RATE), table[:, 1:]])
    return json.dumps({"Frames": frames.tolist(), **more})


def changed(columns, change):
    table = ROWS.copy()
    table[:, columns] = change(table[:, columns])
    return table


def y_up():
    down, table = Rotation.from_euler("x", -90, degrees=True), ROWS.copy()
    table[:, 1:4] = down.apply(table[:, 1:4])
    table[:, 4:8] = (down * Rotation.from_quat(table[:, 4:8])).as_quat(scalar_first=True)
    return table


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return motion_of(tmp_path_factory.mktemp("clip") / "clip.csv", csv_text(ROWS))


def test_a_clip_has_its_own_speeds_and_lies_between_standing_and_standing(clean):
    body, own = clean.frames.body, slice(clean.own.start + 1, clean.own.stop - 1)
    assert len(clean.own) == 51
    thigh = body.joint_names.index("FL_upper_joint")
    np.testing.assert_allclose(clean.joint_velocities[own, thigh], 0.5, atol=1e-3)
    np.testing.assert_allclose(clean.angular_velocity[own] - (0, 0, TURN), 0, atol=1e-3)
    np.testing.assert_allclose(clean.velocity[own, 0], SPEED, atol=0.005)
    np.testing.assert_allclose(clean.frames.clearances, 0, atol=0.003)
    np.testing.assert_allclose(clean.angles[[0, -1]] - body.pose, 0, atol=1e-9)
    np.testing.assert_allclose(clean.positions[0], (0, 0, body.height), atol=1e-3)
    assert np.abs(np.diff(clean.angles, axis=0)).max() < 0.05


def test_a_clip_that_is_cut_in_mid_move_coasts_to_rest(clean):
    for row in (clean.own.start, clean.own.stop - 1):
        assert clean.velocity[row, 0] == pytest.approx(SPEED, rel=0.15)
        assert clean.angular_velocity[row, 2] == pytest.approx(TURN, rel=0.15)
    np.testing.assert_allclose(clean.velocity[[0, -1]], 0, atol=0.01)


HEADER = ["time", *ROOT, *JOINTS]
BARE = {"clip_rate": RATE}
ORDER = [*range(19, -1, -1)]
ALIKE = {
    "elsewhere": (csv_text(rows((5, -3, 1.2), 2.5) + np.eye(20)[0] * 100), {}),
    "other order": (csv_text(ROWS[:, ORDER], ["time", *ROOT, *JOINTS][::-1]), {}),
    "spreadsheet": (
        "\ufeff" + csv_text(ROWS, delimiter=";").replace(".", ",").replace("\n", "\r\n"),
        {},
    ),
    "zeros by column": (
        csv_text(changed(9, lambda thigh: thigh - 0.25)),
        {"clip_offsets": [0, 0.25] + [0] * 10},
    ),
    "negated quaternions": (csv_text(changed(slice(4, 8), np.negative)), {}),
    "no header": (csv_text(ROWS[:, 1:], ()) + "\n", BARE),
    "no header, spreadsheet": (csv_text(ROWS[:, 1:], (), ";").replace(".", ","), BARE),
    "NumPy's header": ("# " + csv_text(ROWS), {}),
    "title and remarks": ("2 takes\n" + csv_text(np.c_[ROWS, ROWS[:, 0]], [*HEADER, "frame"]), {}),
    "no header, spaces": ("# Take 2\n" + csv_text(ROWS[:, 1:], (), " "), BARE),
    "wrapping, but played once": (deep_mimic(ROWS, Loop="wrap"), {}),
    "DeepMimic": (deep_mimic(ROWS), {}),
    "DeepMimic, y up and w first": (deep_mimic(y_up()), {}),
    "FrameDuration": (json.dumps({"FrameDuration": 1 / RATE, "Frames": ROWS[:, 1:].tolist()}), {}),
    "other zeros": (
        csv_text(changed(slice(8, 20), lambda angles: 0.25 - angles)),
        {"clip_signs": -1, "clip_offsets": 0.25},
    ),
}


@pytest.mark.parametrize("name", ALIKE)
def test_every_form_gives_the_same_motion(clean, tmp_path, name):
    text, arguments = ALIKE[name]
    motion = motion_of(tmp_path / "clip.txt", text, **arguments)
    for field in ("angles", "positions", "rotations"):
        np.testing.assert_allclose(getattr(motion, field), getattr(clean, field), atol=1e-4)


def test_a_part_is_taken_and_a_round_that_wraps_goes_on(clean, tmp_path):
    part = motion_of(tmp_path / "a.csv", csv_text(ROWS), clip_part=[0.4, 0.8])
    np.testing.assert_allclose(part.angles[part.own], clean.angles[clean.own][20:41], atol=1e-9)
    thrice = motion_of(tmp_path / "a.txt", deep_mimic(ROWS, Loop="wrap"), clip_part=[0, 3])
    first, last = thrice.positions[[thrice.own[0], thrice.own[-1]]]
    chord = 2 * SPEED / TURN * np.sin(3 * TURN / 2)
    assert np.linalg.norm(last - first) == pytest.approx(chord, abs=0.01)


REFUSED = {
    "in degrees": (csv_text(changed(slice(8, 20), np.degrees)), {}),
    "w first": (csv_text(changed(slice(4, 8), lambda q: np.roll(q, 1, 1))), {}),
    "length of": (csv_text(changed(slice(4, 8), lambda q: 2 * q)), {}),
    "no joint 'left_knee'.*another robot's": (csv_text(ROWS, [*HEADER[:-1], "left_knee"]), {}),
    "18 numbers.*12 joints.*another robot's": (csv_text(ROWS[:, 1:-1], ()), BARE),
    "far past its limits.*another robot's": (csv_text(changed(slice(8, 20), np.negative)), {}),
    "clip_rate=30": (csv_text(ROWS[:, 1:], ()), {}),
    "its own times": (csv_text(ROWS), BARE),
    "column qw": (csv_text(np.delete(ROWS, 7, 1), np.delete(HEADER, 7).tolist()), {}),
    "in metres": (csv_text(changed(slice(1, 4), lambda metres: 1000 * metres)), {}),
    "leaps.*in metres": (csv_text(changed(3, lambda z: 3 * (np.arange(len(z)) == 9))), {}),
    "it has none": ('{"Frames": []}', {}),
    "in seconds": (csv_text(changed(0, lambda seconds: 1000 * seconds)), {}),
    "times must rise": (csv_text(ROWS[::-1]), {}),
    "frame 1 has no number for x": (csv_text(ROWS).replace("0.000000,0.000000,", "0,,", 1), {}),
    "two frames": (csv_text(ROWS[:1]), {}),
    "lasts only 1 s": (csv_text(ROWS), {"clip_part": [0, 2]}),
    "needs Frames": ('{"Frames": [[1, 2], [3]]}', {}),
    "needs a header": ("", {}),
    "not text": (b"\x80\x04\x95", {}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_wrong_clip_is_refused_with_the_cause(tmp_path, cause):
    text, arguments = REFUSED[cause]
    with pytest.raises(EnvError, match=cause):
        motion_of(tmp_path / "clip.csv", text, **arguments)


def test_a_pickle_is_never_loaded(tmp_path):
    with pytest.raises(EnvError, match="would run code"):
        motion_of(tmp_path / "clip.pkl", csv_text(ROWS))


@pytest.mark.parametrize(
    ("cause", "keyframes"),
    [
        ("in degrees", [{"time": 1, "FL_upper_joint": 45}]),
        ("no leg or joint 'front_lft'.*front_left", [{"time": 1, "front_lft": [0, 1, -2]}]),
        ("needs 3 angles", [{"time": 1, "front_left": [0, 1]}]),
        ("needs one angle", [{"time": 1, "FL_upper_joint": "high"}]),
        ("keyframe 2 needs a time", [{"time": 1}, {"stand": True}]),
        ("times must rise", [{"time": 1}, {"time": 1}]),
        ("after 0 s", [{"time": 0}]),
    ],
)
def test_wrong_keyframes_are_refused_with_the_cause(cause, keyframes):
    with pytest.raises(EnvError, match=cause):
        task_of(keyframes)


def test_it_says_where_a_clip_passes_a_limit_or_a_speed(caplog):
    warn_once.cache_clear()
    motion = task_of([{"time": 1}, {"time": 1.04, "FL_lower_joint": -2.9}, {"time": 2}]).motion
    assert "FL_lower_joint by 0.20 rad at 1.04 s" in caplog.text
    assert "of 28.6 rad/s at 1.00 s" in caplog.text
    assert motion.angles.min() == pytest.approx(-2.697, abs=1e-3)


@pytest.mark.parametrize("knee", [-0.5, -3.0])
def test_keyframes_past_a_limit_still_stand_on_the_floor(knee):
    motion = task_of([{"time": 1} | {leg: [0, -knee / 2, knee] for leg in A1["pose"]}]).motion
    np.testing.assert_allclose(motion.frames.clearances, 0, atol=1e-6)


def test_w_first_is_doubted_even_where_it_leaves_the_robot_nearly_upright(tmp_path, caplog):
    warn_once.cache_clear()
    table = rows(yaw=np.pi)
    table[:, 4:8] = np.roll(table[:, 4:8], 1, 1)
    motion_of(tmp_path / "clip.csv", csv_text(table))
    assert "may have w first" in caplog.text


def test_in_a_bow_the_feet_stay_in_place_and_the_trunk_tips(tmp_path):
    motion = motion_of(tmp_path / "bow.yaml", json.dumps([*BOW, {"time": 1}]))
    frames = motion.frames[slice(motion.own.stop)]
    assert np.abs(frames.foot_heights).max() < 0.01
    assert np.ptp(frames.feet.mean(1)[:, :2], axis=0).max() < 0.005
    # The front legs get 0.16 m shorter, and the feet are 0.5 m apart.
    assert motion.gravity[motion.own[-1]] == pytest.approx((0.31, 0, -0.95), abs=0.04)


@pytest.mark.parametrize("lifted", [["front_left"], ["front_left", "hind_right"]])
def test_a_leg_that_folds_lifts_its_foot_if_the_others_can_bear_the_robot(lifted):
    folded = {leg: [A1["pose"][leg][0], 1.2, -2.4] for leg in lifted}
    motion = task_of([{"time": 0.5, **folded}]).motion
    end = motion.own[-1]
    assert motion.gravity[end] == pytest.approx((0, 0, -1), abs=0.01)
    assert (motion.foot_heights[end] > 0.1).tolist() == [leg in lifted for leg in A1["pose"]]


def test_in_the_shipped_jump_all_feet_leave_the_ground_and_the_robot_falls_freely():
    motion = MimicEnv(**configs.load("a1_jump").env_args).motion
    (flying,) = np.nonzero(motion.foot_heights.min(1) > 0.01)
    assert len(flying) > 10
    np.testing.assert_allclose(np.diff(motion.frames.centres[flying, 2], 2) / 0.02**2, -9.81)


def test_pybullets_laikago_walks_forward_at_the_height_that_its_clip_has():
    motion = MimicEnv(**configs.load("laikago_mimic").env_args).motion
    assert motion.positions[motion.own, 2].mean() == pytest.approx(0.48, abs=0.025)
    assert motion.velocity[motion.own].mean(0) == pytest.approx((0.256, 0, 0), abs=0.02)
