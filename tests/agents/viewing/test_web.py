"""The server of --web, with a WebSocket on 127.0.0.1 in the place of a browser."""

import contextlib
import dataclasses
import http.client
import io
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from unittest import mock

import numpy as np
import psutil
import pytest
from PIL import Image
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from agents.export.additions import Additions
from agents.runs import checkpoints
from agents.runs.errors import RunError
from agents.runs.folder import RunFolder
from agents.runs.keeping import task_of
from agents.runs.opening import open_run, pretrained_folder
from agents.viewing.web import live, watched
from agents.viewing.web import server as serving
from agents.viewing.web.live import LiveOptions, Show
from envs.legged.physics import Placement
from tests.playback_helpers import run_command


@pytest.fixture
def server():
    with contextlib.closing(serving.Server("127.0.0.1", 0)) as server:
        yield server


@pytest.fixture
def page(server):
    with open_socket(server.url) as page:
        yield page


@pytest.fixture
def start(server, monkeypatch):
    monkeypatch.setattr(serving, "SILENT_SECONDS", 1000)
    with contextlib.ExitStack() as stack:

        def start(folder, *overrides, tricks=()):
            following = watched.WatchedRun(folder, None)
            run, checkpoint = following.first(print)
            options = LiveOptions("", 0, additions=Additions.of(None, tricks, False))
            show = Show(following, checkpoint, run.adjusted(overrides), options, server)
            return stack.enter_context(contextlib.closing(show))

        yield start


@pytest.fixture
def a1(start):
    return start(pretrained_folder("a1_walk"), "env_args.push_speed=0")


def open_socket(url, path="/steering", **options):
    return connect(url.replace("http", "ws") + path, proxy=None, **options)


def say(page, *presses, stick=(0, 0, 0)):
    page.send(json.dumps({"stick": stick, "presses": presses}))
    return json.loads(page.recv(60))


def play(show, server, steps):
    """Returns the status after the last step."""
    for _ in range(steps - 1):
        show.step()
    with mock.patch.object(show, "_until_frame", 0):
        show.step()
    return server.status


def get(server, path, **headers):
    with contextlib.closing(http.client.HTTPConnection(server.url[len("http://") :])) as client:
        client.request("GET", path, headers=headers)
        return client.getresponse()


@pytest.mark.slow
def test_the_stick_steers_in_proportion_until_the_page_goes_away(a1, server, page):
    say(page, stick=(0.5, 0, -0.25))
    status = play(a1, server, 150)
    driving = status["driving"]
    assert driving["command"] == pytest.approx(np.multiply((0.5, 0, -0.25), driving["largest"]))
    assert driving["motion"] == pytest.approx(driving["command"], abs=0.2)
    down = dict(zip(status["feet"], np.array(list(map(list, status["footfalls"]))), strict=True))
    assert np.mean(down["front_left"] == down["hind_right"]) > 0.7  # A trot.
    assert np.mean(down["front_left"] == down["front_right"]) < 0.5

    say(page, {"name": "Steered by", "choice": "autopilot"})
    assert play(a1, server, 2)["driving"]["command"] not in (driving["command"], (0, 0, 0))
    page.close()
    deadline = time.monotonic() + 30
    while server.sticks() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert play(a1, server, 2)["driving"]["command"] == (0, 0, 0)


@pytest.mark.slow
def test_the_buttons_push_change_the_mode_and_reset(a1, server, page):
    def choose(mode, steps):
        say(page, {"name": "Mode", "choice": mode}, stick=(0.5, 0, 0))
        driving = play(a1, server, steps)["driving"]
        height = a1._task.situation()[0].position[2] / a1._task.body.height
        return driving["controller"], height, driving["motion"][0] / driving["command"][0]

    assert np.hypot(*play(a1, server, 50)["driving"]["motion"][:2]) < 0.1
    say(page, {"name": "push", "strength": 0.5})
    assert np.hypot(*play(a1, server, 10)["driving"]["motion"][:2]) > 0.2
    play(a1, server, 75)
    doing, height, _ = choose("passive", 100)
    assert "only damp" in doing and height < 0.6
    doing, height, speed = choose("stand", 275)  # It rises for 3.3 s, and then comes to rest.
    assert "stands" in doing and height > 0.85 and abs(speed) < 0.1
    doing, _, speed = choose("walk", 100)
    assert "follows" in doing and 0.6 < speed < 1.3
    say(page, {"name": "reset"})
    status = play(a1, server, 1)
    assert "This episode: 0.0 s" in status["episode"] and not status["driving"]["controller"]


@pytest.mark.slow
def test_a_button_makes_the_walking_robot_bow_and_walk_on(start, server, page):
    show = start(pretrained_folder("a1_walk"), "env_args.push_speed=0", tricks=["a1_bow"])
    assert "follows" in play(show, server, 200)["driving"]["controller"]
    say(page, {"name": "Trick", "choice": "a1_bow"}, stick=(0.5, 0, 0))
    assert play(show, server, 3)["driving"]["choices"][-1]["chosen"] == "a1_bow"
    pitches = [(show.step(), show._task.situation()[0].gravity[0])[1] for _ in range(400)]
    assert max(pitches) > 0.3
    assert play(show, server, 1)["driving"]["motion"][0] == pytest.approx(0.5, abs=0.2)


@pytest.mark.slow
def test_a_clip_is_shown_with_its_ghost_until_it_is_completed(start, server):
    show = start(pretrained_folder("a1_jump"))
    scene, count = show._drawing._scene, len(show._task.body.tree.links)
    play(show, server, 74)
    poses = np.array(scene.poses())
    gaps = (poses[count:] - poses[:count])[:, :3, 3]
    assert len(scene.links) == 2 * count and np.abs(gaps - (0.7, 0.5, 0)).max() < 0.15
    assert "clip completed" in play(show, server, show._task.motion.last - 74)["news"]


@pytest.mark.slow
def test_the_buttons_choose_the_gait_and_the_height(start, server, page):
    show = start(pretrained_folder("a1_gaits"), "env_args.push_speed=0")
    for gait, twin, height in (("pace", "hind_left", "low"), ("bound", "front_right", "usual")):
        presses = {"name": "Gait", "choice": gait}, {"name": "Height", "choice": height}
        say(page, *presses, stick=(0.4, 0, 0))
        status = play(show, server, 200)
        down = dict(
            zip(status["feet"], np.array(list(map(list, status["footfalls"]))), strict=True)
        )
        assert np.mean(down["front_left"] == down[twin]) > 0.7
        assert (show._task.situation()[0].position[2] < 0.28) == (height == "low")
        assert gait in [choice["chosen"] for choice in status["driving"]["choices"]]


def test_a_page_that_falls_silent_lets_go(server, page, monkeypatch):
    monkeypatch.setattr(serving, "SILENT_SECONDS", 1000)
    say(page, stick=(1, 0, 0))
    assert server.sticks() == [(1, 0, 0)]
    monkeypatch.setattr(serving, "SILENT_SECONDS", 0.01)
    time.sleep(0.02)
    assert server.sticks() == []


@pytest.mark.parametrize("text", ['{"stick": [NaN, 0, 0]}', '{"stick": [2, 0, 0]}', "hello"])
def test_a_message_that_makes_no_sense_ends_the_connection(server, page, text):
    say(page, stick=(1, 0, 0))
    page.send(text)
    with pytest.raises(ConnectionClosedError, match="not a message"):
        page.recv(60)
    assert server.sticks() == []


@pytest.mark.slow
def test_each_new_checkpoint_is_taken_up(start, server, tmp_path, monkeypatch):
    monkeypatch.setattr(watched, "LOOK_SECONDS", 0)
    source = open_run(pretrained_folder("hopper_fast"))
    shutil.copy(source.folder / "config.yaml", tmp_path)
    trained = source.checkpoint()
    blank = {name: 0 * each for name, each in trained.arrays.items() if "/mean/" in name}
    untrained = dataclasses.replace(trained, step=10, arrays=trained.arrays | blank)
    checkpoints.write(untrained, tmp_path / "model.ckpt-10.npz")
    show = start(tmp_path, "max_length=100")
    while show.step() < 1:
        pass
    assert server.status["news"] in ("The episode ended early.", "The robot fell.")

    (tmp_path / "model.ckpt-15.npz").write_bytes(b"damaged")
    assert play(show, server, 1)["policy"].endswith("step 10.")
    checkpoints.write(dataclasses.replace(trained, step=20), tmp_path / "model.ckpt-20.npz")
    status = play(show, server, 100)
    assert status["policy"].endswith("step 20.") and "ran out" in status["news"]
    assert status["driving"] is None


def test_what_a_trainer_is_yet_to_write_is_awaited_and_nothing_else(tmp_path):
    source, folder, told = open_run(pretrained_folder("hopper_fast")), tmp_path / "run", []
    best = dataclasses.replace(source.checkpoint(), step=7, score=1.0)
    following = watched.WatchedRun(folder, "best")
    with contextlib.ExitStack() as trainer, mock.patch.object(watched.time, "sleep") as sleep:

        def train(_):
            if folder.exists():
                return checkpoints.write(best, folder / "model.ckpt-best.npz")
            trainer.enter_context(RunFolder(folder))
            shutil.copytree(source.folder, folder, dirs_exist_ok=True)

        sleep.side_effect = train
        assert following.first(told.append)[1].step == 7 and following.is_training
    assert "for a trainer" in told[0] and "first evaluation" in told[1]
    (folder / "model.ckpt-best.npz").unlink()
    for path, message in ((folder, "no best checkpoint"), (tmp_path, "a folder of runs")):
        with pytest.raises(RunError, match=message):
            watched.WatchedRun(path, "best").first(pytest.fail)


@pytest.mark.slow
def test_a_run_in_training_is_on_autopilot_and_followed_into_its_new_task(tmp_path, monkeypatch):
    monkeypatch.setattr(watched, "LOOK_SECONDS", 0)
    run = open_run(shutil.copytree(pretrained_folder("a1_walk"), tmp_path / "run"))
    task = task_of(run.adjusted(["env_args.terrains=stairs"]))
    later = dataclasses.replace(run.checkpoint(), step=10**10, task=task)
    seen, step = [], Show.step

    def spy(show):
        seen.append((show._server.status, show._task.arguments.terrains))
        if len(seen) == 2:
            raise KeyboardInterrupt
        checkpoints.write(later, run.folder / f"{later.name}.npz")
        trainer.close()
        return step(show)

    monkeypatch.setattr(Show, "step", spy)
    monkeypatch.setattr(serving.Server, "sticks", lambda _: [(0, 0, 0)])
    with contextlib.ExitStack() as trainer, pytest.raises(KeyboardInterrupt):
        trainer.enter_context(RunFolder(run.folder))
        live.serve(run.folder, lambda run: run.config, LiveOptions("127.0.0.1", 0))
    (before, _), (after, terrains) = seen
    assert before["driving"]["choices"][0]["chosen"] == "autopilot"
    assert before["training"] == "Training goes on." and "No trainer" in after["training"]
    assert terrains == ("stairs",) and before["show"] != after["show"]


def until(show, tab, condition):
    """Steps the show until this JavaScript holds in the page."""
    deadline = time.monotonic() + 120
    while not tab.evaluate(condition):
        assert time.monotonic() < deadline, tab.inner_text("body")
        show.step()


def says(element, words):
    return f"document.getElementById('{element}').textContent.includes('{words}')"


@pytest.mark.slow
def test_the_page_tells_what_happens(start, server, tab, monkeypatch):
    monkeypatch.setattr(live, "NEWS_SECONDS", 1000)
    tab.route("**/scene/", lambda route: route.fulfill(body=""))  # Drawing it takes seconds.
    tab.goto(server.url)
    tab.wait_for_function(f"() => {says('notice', 'Waiting for the policy')}")
    show = start(pretrained_folder("a1_gaits"), "env_args.push_speed=0")
    tab.wait_for_selector("#push")
    heights = tab.locator("#choices .row", has_text="Height").locator("button").all_inner_texts()
    assert ("high" in heights) == (show._task.arguments.height_range[1] > 0) and "low" in heights

    for key, row in (("w", 0), ("ArrowLeft", 2)):  # The keys steer after a click on a slider.
        tab.click("#key-share")
        tab.keyboard.down(key)
        until(show, tab, f"parseFloat(motion.rows[{row}].cells[2].textContent) > 0")
        bar, track = (tab.locator(f".bar {each}").nth(row).bounding_box() for each in ("b", "div"))
        is_left = bar["x"] + bar["width"] / 2 < track["x"] + track["width"] / 2
        assert is_left == (key == "ArrowLeft")
        tab.keyboard.up(key)

    tab.click("#push")
    until(show, tab, says("news", "was pushed at"))
    topple(show)
    while server.status["news"] != "The robot fell.":
        show.step()
    until(show, tab, says("news", "The robot fell, and was reset."))
    tab.click("#reset")
    until(show, tab, says("news", "The episode was reset."))
    tab.click("button:text-is('stand')")
    until(show, tab, says("controller", "stand"))
    topple(show)
    until(show, tab, says("controller", "Press Reset"))
    tab.evaluate("document.querySelector('aside').scrollTop = 0")
    for name in ("controller", "episode"):
        box = tab.locator(f"#{name}").bounding_box()
        assert 0 <= box["y"] < 800 - box["height"]

    resume = threading.Event()
    with mock.patch.object(server, "presses") as presses:  # The server hangs as if suspended.
        presses.put = lambda _: resume.wait(120)
        tab.click("#reset")
        try:
            tab.wait_for_function(f"() => {says('notice', 'does not answer')}")
        finally:
            resume.set()
    tab.wait_for_function(f"() => !{says('notice', 'does not answer')}")
    with tab.expect_navigation():
        start(pretrained_folder("hopper_fast"))
    tab.wait_for_function(f"() => {says('run', 'hopper_fast')}")
    assert tab.is_hidden("#push")


def topple(show):
    move(show, (0, 0, show._task.body.height), (np.pi, 0, 0))


def move(show, position, turn=(0, 0, 0)):
    show._task.batch.place(0, Placement(position, turn, show._task.body.pose))


@pytest.mark.slow
def test_after_a_reset_the_robot_is_on_its_ground_whose_steps_differ(start, server, tab):
    with mock.patch("agents.viewing.web.scenes._looks", return_value=[]):  # Meshes draw slowly.
        show = start(pretrained_folder("a1_walk"), "env_args.terrains=stairs")
    tops = {
        part.mesh.bounds[1, 2].round(4): part.colour for part in show._drawing._scene.ground()[0]
    }
    assert (abs(np.diff([tops[each] for each in sorted(tops)], axis=0)) > 0.15).all()
    tab.set_viewport_size({"width": 120, "height": 160})
    tab.goto(f"{server.url}/scene/")
    tab.add_style_tag(content="body * { visibility: hidden } canvas { visibility: visible }")

    def wait_until_green(is_wanted):
        deadline = time.monotonic() + 120
        while True:
            red, green, blue, *_ = np.array(Image.open(io.BytesIO(tab.screenshot()))).T
            if (np.mean((green > red) & (green > blue)) > 0.15) == is_wanted:
                return
            assert time.monotonic() < deadline

    wait_until_green(True)
    show._drawing._ground.position = 500, 0, 0  # As after a long walk, but out of sight.
    wait_until_green(False)
    server.presses.put(serving.Press(name="reset"))
    play(show, server, 1)
    wait_until_green(True)


def test_other_sites_get_nothing(server):
    for path in ("/steering", "/scene"):
        for origin in ("http://other.invalid", "http://127.0.0.1:1", "null"):
            with pytest.raises(InvalidStatus, match="403"):
                open_socket(server.url, path, origin=origin)
        open_socket(server.url, path, origin=server.url).close()
    assert get(server, "/", Host="other.invalid").status == 403
    assert get(server, "/", Host="localhost:9000").status == 200  # Through a tunnel.
    for path in ("/", "/scene/"):
        policy = get(server, path).headers["Content-Security-Policy"]
        assert "default-src 'self'" in policy and "frame-ancestors" in policy
    assert get(server, "/scene/?playbackPath=x").headers["Location"] == "/scene/"
    assert get(server, "/index.html").status == get(server, "/server.py").status == 404


def test_viser_opens_no_tunnel(server):
    with mock.patch("viser._viser.ViserTunnel", side_effect=AssertionError):
        assert server.viser.request_share_url() is None


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--web", "--port=TAKEN"], "is in use"),
        (["--web", "--host="], "neither an address nor a known name"),
        (["--web", "--gui"], "--gui does not go with --web"),
        (["--web", "--novideo"], "--novideo does not go with --web"),
        (["--web", "--port=0", "--env=Pendulum-v1", "--set=env_args={}"], "own tasks"),
        (["--novideo", "--port=1234"], "--port needs --web"),
    ],
)
def test_what_cannot_work_is_refused(flags, message, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = [flag.replace("TAKEN", str(taken.getsockname()[1])) for flag in flags]
        assert run_command("visualize", "--pretrained=hopper_fast", *flags) != 0
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_the_command_serves_this_machine_alone_and_never_outruns_real_time():
    # Tests that a shell started in the background would hand on an ignored SIGINT.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    program = [sys.executable, "-c", f"{heed}; from agents.cli.visualize import main; main()"]
    flags = ["--pretrained=a1_walk", "--web", "--port=0"]
    with psutil.Popen([*program, *flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[1]
            (listener,) = process.net_connections()
            assert url == f"http://{listener.laddr.ip}:{listener.laddr.port}"
            assert listener.laddr.ip == "127.0.0.1"
            with open_socket(url) as page:
                began, seconds = time.monotonic(), 0
                while seconds < 1 and time.monotonic() < began + 60:
                    time.sleep(0.05)
                    seconds = float(re.search(r"([\d.]+) s", say(page)["episode"])[1])
                assert 1 <= seconds < time.monotonic() - began + 0.1
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 128 + signal.SIGINT
