"""URDFs as people really have them: each is read, repaired or refused with its cause."""

import re

import numpy as np
import pytest
import trimesh

import configs
from envs import EnvError
from envs.bullet import pybullet
from envs.legged import QuadrupedEnv
from envs.legged.arguments import QuadrupedArguments
from envs.legged.description import xml_file
from envs.legged.description.meshes import find_mesh
from envs.legged.description.outlines import outline
from envs.legged.description.urdf import BUNDLED_FOLDER, read_urdf
from envs.legged.fitting.fit import fit
from envs.legged.fitting.rehearsal import rehearse
from envs.legged.model import QuadrupedModel

A1_FILE = BUNDLED_FOLDER / "a1/a1.urdf"
A1 = re.sub(r"<visual>.*?</visual>", "", A1_FILE.read_text(), flags=re.S)
A1_ARGUMENTS = configs.load("a1_walk").env_args
TRUNK_BOX = '<box size="0.267 0.194 0.114"/>'
ENTITIES = '<!DOCTYPE robot [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><robot name="&b;"/>'


@pytest.fixture
def saved(tmp_path):
    """Saves a URDF, and returns the A1's arguments with that file."""

    def save(content):
        file = tmp_path / "robot.urdf"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return {**A1_ARGUMENTS, "urdf": str(file)}

    return save


def model(arguments):
    return QuadrupedModel(QuadrupedArguments(**arguments))


def edited(pattern, replacement, count=1):
    text, found = re.subn(pattern, replacement, A1, count=count, flags=re.S)
    assert found
    return text


def in_millimetres(match):
    return f'xyz="{" ".join(str(1000 * float(each)) for each in match[1].split())}"'


REFUSED = {
    "not well-formed XML": A1[: len(A1) // 2],
    "is not a URDF": b"\x89PNG\r\n\x1a\n\x00",
    "starts with <mujoco>": "<mujoco/>",
    "no links": "<robot/>",
    "xacro file": '<robot><xacro:include filename="leg.xacro"/></robot>',
    "xacro robot.xacro": edited("4.713", "${trunk_mass}"),
    "entities": ENTITIES,
    "limit of 2 MiB": A1 + " " * xml_file.MAX_BYTES,
    "limit of 500 links": "<robot>" + '<link name="a"/>' * 501 + "</robot>",
    "link 'trunk'.*'meshes/gone.stl' was not found": edited(
        TRUNK_BOX, '<mesh filename="meshes/gone.stl"/>'
    ),
    "finite number, not '4,713'": edited("4.713", "4,713"),
    "finite number, not 'nan'": edited("4.713", "nan"),
    "mass is negative": edited("4.713", "-4.713"),
    "axis is zero": edited('<axis xyz="1 0 0"/>', '<axis xyz="0 0 0"/>'),
    "missing link 'trnk'. Did you mean 'trunk'": edited('link="trunk"', 'link="trnk"'),
    "two links are named 'trunk'": edited('name="imu_link"', 'name="trunk"'),
    "no joints connect": edited("</robot>", '<link name="spare"/></robot>'),
    "form a loop": edited('<parent link="trunk"/>', '<parent link="imu_link"/>'),
    "lengths are in metres": edited('xyz="(.*?)"', in_millimetres, count=0),
    "trunk has no mass": edited("<inertial>.*?</inertial>", "", count=0),
    "slides": edited('type="revolute"', 'type="prismatic"'),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(message, saved):
    with pytest.raises(EnvError, match=message):
        fit(saved(REFUSED[message])["urdf"])


HARMLESS = {
    "byte order mark": A1.encode("utf-8-sig"),
    "UTF-16": A1.encode("utf-16"),
    "blank first line and CRLF": "\r\n" + A1.replace("\n", "\r\n"),
    "undeclared prefix": edited("</robot>", "<gazebo><sensor:camera/></gazebo></robot>"),
    "tied to the world": edited(
        "</robot>",
        '<link name="world"/><joint name="free" type="floating">'
        '<parent link="world"/><child link="trunk"/></joint></robot>',
    ),
}


@pytest.mark.parametrize("variant", HARMLESS)
def test_a_harmless_variant_gives_the_same_robot(variant, saved):
    clean, read = model(A1_ARGUMENTS), model(saved(HARMLESS[variant]))
    np.testing.assert_allclose(read.feet, clean.feet)
    np.testing.assert_allclose(read.whole.inertia, clean.whole.inertia)


REPAIRED = {
    "next to no mass": edited(r'<mass value="0.696"/>', '<mass value="0"/>', count=0),
    "lie far outside": edited("0.012731 0.002186 0.000515", "12.731 2.186 0.515"),
    "zero or impossible": edited("<inertia .*?/>", '<inertia ixx="1" iyy="1" izz="1"/>', count=0),
    "no collision shape": edited("<collision>.*?</collision>", "", count=0),
}
REPAIRED["next to no mass"] = REPAIRED["next to no mass"].replace('value="0.001"', 'value="0"')


@pytest.mark.parametrize("note", REPAIRED)
def test_a_repair_is_named_and_lets_the_robot_stand(note, saved):
    arguments = saved(REPAIRED[note])
    assert any(note in each for each in model(arguments).repairs)
    assert rehearse(arguments).stood


def test_a_link_without_inertial_weighs_nothing(saved):
    camera = (
        '<link name="eye"/><joint name="j" type="fixed"><parent link="trunk"/><child link="eye"/>'
    )
    with QuadrupedEnv(**saved(edited("</robot>", f"{camera}</joint></robot>"))) as env:
        masses = [pybullet.getDynamicsInfo(0, link, env.client)[0] for link in range(-1, 12)]
    assert sum(masses) == pytest.approx(sum(map(float, re.findall('mass value="(.*?)"', A1))))


def test_the_welded_robot_has_the_dynamics_that_pybullet_gives_the_file():
    ours = model(A1_ARGUMENTS)
    with QuadrupedEnv(**A1_ARGUMENTS) as env:
        client = env.client
        flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_IGNORE_VISUAL_SHAPES
        stock = pybullet.loadURDF(str(A1_FILE), flags=flags, physicsClientId=client)
        infos = [pybullet.getJointInfo(stock, index, client) for index in range(21)]
        order = [ours.joint_names.index(info[1].decode()) for info in infos if info[3] >= 0]
        loaded = [int(pybullet.getJointInfo(0, index, client)[1]) for index in range(12)]
        for body, joints in ((stock, order), (0, loaded)):
            matrix = pybullet.calculateMassMatrix(body, ours.pose[joints].tolist(), 0, client)
            expected = ours.mobility()[np.ix_(joints, joints)]
            np.testing.assert_allclose(np.linalg.inv(matrix)[6:, 6:], expected, atol=0.3)


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "dae"])
def test_a_mesh_collides_like_the_box_that_it_holds(kind, saved, tmp_path):
    name = f"trunk.{kind[:3]}"
    trimesh.creation.box((267, 194, 114)).export(tmp_path / name, kind)
    arguments = saved(edited(TRUNK_BOX, f'<mesh filename="{name}" scale="0.001 0.001 0.001"/>'))
    points = outline(read_urdf(tmp_path / "robot.urdf").links["trunk"].collisions)
    np.testing.assert_allclose(np.ptp(points, axis=0), (0.267, 0.194, 0.114))
    with QuadrupedEnv(**arguments) as env:
        hit = pybullet.rayTest((0, 0, 1), (0, 0, 0), physicsClientId=env.client)[0]
    assert hit[3][2] == pytest.approx(0.057, abs=0.003)


def test_a_mesh_in_millimetres_or_in_pieces_is_refused(saved, tmp_path):
    trimesh.creation.box((267, 194, 114)).export(tmp_path / "trunk.stl")
    arguments = saved(edited(TRUNK_BOX, '<mesh filename="trunk.stl"/>'))
    with pytest.raises(EnvError, match=r"trunk\.stl.*millimetres"):
        model(arguments)
    (tmp_path / "trunk.stl").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(EnvError, match=r"trunk\.stl cannot be read"):
        model(arguments)


@pytest.mark.parametrize(
    "reference",
    [
        "package://dog_description/meshes/a b.stl",
        "package://renamed/meshes/a%20b.stl",
        "package://collection/robots/dog/meshes/a b.stl",
        "file://$(find dog_description)/meshes/a b.stl",
        "..\\meshes\\a b.stl",
    ],
)
def test_finds_meshes_as_ros_packages_name_them(reference, tmp_path):
    mesh = tmp_path / "dog_description/meshes/a b.stl"
    mesh.parent.mkdir(parents=True)
    mesh.touch()
    (tmp_path / "dog_description/urdf").mkdir()
    assert find_mesh(reference, tmp_path / "dog_description/urdf") == mesh
