"""Plays one episode after another in real time, for the pages that are open."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from absl import logging

from agents.evaluation.setup import Player, PlayingRecipe
from agents.export.additions import Additions
from agents.export.legged import obstacle, robot_of
from agents.export.numpy_controller import NumpyController
from agents.runs.checkpoints import Checkpoint
from agents.runs.opening import PRETRAINED, SavedRun
from agents.viewing.web.drawing import Drawing
from agents.viewing.web.driver import Driver
from agents.viewing.web.exported import exported_controller, with_motors_for
from agents.viewing.web.scenes import scene_of
from agents.viewing.web.server import Server
from agents.viewing.web.watched import WatchedRun
from configs import Config
from envs.bullet import BulletEnv
from envs.errors import EnvError
from envs.legged import QuadrupedEnv
from envs.legged.controller.deployment import Deployment
from envs.our_tasks import is_legged
from envs.vector.batch import SEED_LIMIT
from envs.vector.group import EnvGroup
from envs.vector.steppers import Ending

FRAME_SECONDS = 1 / 30
FOOTFALL_SECONDS = 3.0
LINGERING_SECONDS = 1.0  # For which the end of an episode stays in view.
NEWS_SECONDS = 5.0  # For which a fall, a reset or a push is told of.
STOPPING_SECONDS = 3.0  # For which the robot goes on when the last page has gone.
_LONGEST_LAG = 0.2  # Seconds. A longer delay is not caught up with.
_SLOT = 0


@dataclasses.dataclass(frozen=True)
class LiveOptions:
    host: str
    port: int
    checkpoint: str | None = None
    seed: int = 0
    view: Mapping[str, float] = dataclasses.field(default_factory=dict)  # Distance, yaw, pitch.
    slow_motion: float = 1.0
    additions: Additions = dataclasses.field(default_factory=Additions)


def serve(folder: Path, configure: Callable[[SavedRun], Config], options: LiveOptions) -> None:
    """Runs until it is interrupted. `configure` gives the config in which a run is played."""
    with contextlib.closing(Server(options.host, options.port)) as server:

        @functools.cache
        def invite() -> None:
            if not server.is_private:
                logging.warning("Anyone who can reach this machine's port can watch and steer.")
            print(f"Open {server.url} in a browser. Ctrl-C stops.", flush=True)

        def tell(awaited: str) -> None:
            server.status = {"waiting": awaited}
            invite()
            logging.info("%s", awaited)

        watched = WatchedRun(folder, options.checkpoint)
        while True:
            run, checkpoint = watched.first(tell)
            show = Show(watched, checkpoint, configure(run), options, server)
            with contextlib.closing(show):
                invite()
                _play(show, server, watched)
            logging.info("The run goes on in another task.")


def _play(show: "Show", server: Server, watched: WatchedRun) -> None:
    due = watched_until = 0.0
    while not watched.has_new_task:
        now = time.monotonic()
        if server.sticks():
            watched_until = now + STOPPING_SECONDS
        # With nobody watching, the cores are left to a run that trains.
        due = max(due, now - _LONGEST_LAG) + (show.step() if now < watched_until else 0.1)
        time.sleep(max(due - time.monotonic(), 0))


class Show:
    """A policy in its task, what the pages ask of it, and what they are told."""

    def __init__(
        self,
        watched: WatchedRun,
        checkpoint: Checkpoint,
        config: Config,
        options: LiveOptions,
        server: Server,
    ) -> None:
        self._watched, self._config, self._server = watched, config, server
        self._id = uuid.uuid4().hex  # A page that was built for another show loads again.
        self._options, self._numbers = options, itertools.count()
        recipe = PlayingRecipe.of(config, view=options.view)
        self._probed = recipe.probe()
        self._robot, tricks = None, options.additions.tricks
        if tricks:  # The joints that they move need motors in the simulation too.
            self._robot = robot_of(config, True) if is_legged(config.env_args) else None
            options.additions.require_walker(self._robot)
            recipe = with_motors_for(recipe, self._robot, tricks)
        self._group = group = EnvGroup(
            recipe.drawing(), recipe.examine().spaces if tricks else self._probed
        )
        group.open([_SLOT])
        task = group.env(_SLOT).unwrapped
        if not isinstance(task, BulletEnv):
            raise EnvError(
                f"--web shows only this project's own tasks, and {config.env} is not one. "
                "Film it with --outdir, or use --gui."
            )
        self._task = task
        self._driver = None
        if isinstance(task, QuadrupedEnv):
            export = None if obstacle(task, config) else self._export
            self._driver = Driver(task, export, watched.is_training, list(tricks))
        self._feet = list(getattr(task, "foot_names", ()))
        self._footfall_steps = round(FOOTFALL_SECONDS / task.control_period)
        self._step_times: collections.deque[float] = collections.deque(maxlen=self._footfall_steps)
        self._last_episode, self._until_frame = "", 0.0
        self._ending = ""  # What is told once the next episode has begun.
        self._tell("")
        self._take_up(checkpoint)
        self._reset()
        camera = task.camera
        if isinstance(task, QuadrupedEnv):
            # It looks over the robot's back, so that left on the stick is left.
            view = {"yaw": -65, "distance": 1.4 * camera.distance}
            if "stairs" in task.arguments.terrains:  # From lower down, a landing hides its steps.
                view["pitch"] = -50
            camera = camera.adjusted(**{**view, **options.view})
        self._drawing = Drawing(server.viser, scene_of(task), camera)
        self._drawing.begin_episode()
        self._show()

    def step(self) -> float:
        """Takes a step or begins an episode. Returns the seconds until the next call is due."""
        while not self._server.presses.empty():
            press = self._server.presses.get()
            if press.name == "reset":
                self._end("", "The episode was reset.")
            elif self._driver and (news := self._driver.press(press)):
                self._tell(news)
        if self._driver:
            self._driver.steer(self._server.sticks())
        if self._ending:
            self._tell(self._ending)
            self._reset()
            self._drawing.begin_episode()
        elif self._driver and self._driver.exported:  # A new one would have to stand up again.
            self._footfalls.append(self._driver.step_exported()["contacts"])
        else:
            if checkpoint := self._watched.newer():
                self._take_up(checkpoint)
            self._act()
        self._step_times.append(time.monotonic())
        # Frames are counted in steps, or a busy machine would draw more of them and fall behind.
        seconds = self._task.control_period * self._options.slow_motion
        self._until_frame -= seconds
        self._news_seconds -= seconds
        if self._ending or self._until_frame <= 0:
            self._until_frame %= FRAME_SECONDS
            self._show()
        return LINGERING_SECONDS if self._ending else seconds

    def close(self) -> None:
        self._group.close()

    def _tell(self, news: str) -> None:
        self._news, self._news_seconds = news, NEWS_SECONDS

    def _end(self, now: str, afterwards: str) -> None:
        self._tell(now)
        self._ending, self._last_episode = afterwards, f"The last one: {self._progress()}."

    def _take_up(self, checkpoint: Checkpoint) -> None:
        self._series, self._spaces = Player(checkpoint).series(
            self._config, self._probed, 1, self._options.seed
        )
        if not self._options.additions.tricks:  # With those, only the exported controller acts.
            self._group.spaces = self._spaces
        self._memory = np.zeros((1, self._series.actor.memory_size), np.float32)
        self._checkpoint = checkpoint
        logging.info("Playing the policy of step %s.", f"{checkpoint.step:,}")

    def _export(self) -> NumpyController:
        robot = self._robot or Deployment.of(self._task, self._config)
        policy = self._config, self._checkpoint, self._spaces
        return exported_controller(robot, *policy, self._options.additions.tricks)

    def _reset(self) -> None:
        self._random = np.random.default_rng([self._options.seed, next(self._numbers)])
        self._observ = self._group.reset([_SLOT], [int(self._random.integers(SEED_LIMIT))], True)
        self._memory = np.zeros_like(self._memory)
        self._steps, self._score, self._ending = 0, 0.0, ""
        in_the_air = [(False,) * len(self._feet)] * self._footfall_steps
        self._footfalls = collections.deque(in_the_air, self._footfall_steps)
        self._step_times.clear()
        if self._driver:
            self._driver.begin_episode()

    def _act(self) -> None:
        actor, temperature = self._series.actor, self._series.temperature
        noise = self._random.standard_normal((1, actor.noise_size), np.float32)
        action, self._memory = actor(self._observ, self._memory, temperature, noise)
        results = self._group.step([_SLOT], action)
        self._observ = results.observ
        self._steps, self._score = self._steps + 1, self._score + float(results.reward[0])
        info = self._group.infos[_SLOT]
        self._footfalls.append(info.get("contacts", ()))
        if results.ending[0]:
            how = "ended early" if results.ending[0] == Ending.TERMINATED else "ran out"
            how = "is over, with the clip completed" if info.get("completed") else how
            news = "The robot fell" if info.get("fell") else f"The episode {how}"
            self._end(f"{news}.", f"{news}, and was reset.")

    def _progress(self) -> str:
        return f"{self._steps * self._task.control_period:.1f} s, score {self._score:,.1f}"

    def _show(self) -> None:
        driver = self._driver
        self._drawing.show(self._task.camera_target(), driver.view_heading if driver else 0.0)
        episode = f"This episode: {self._progress()}."
        if driver and driver.exported:
            until = "with tricks" if self._options.additions.tricks else "until the next reset"
            episode = f"Nothing is scored {until}."
        folder, training = self._watched.folder, "Training goes on."
        if not self._watched.is_training:
            training = "" if folder.parent == PRETRAINED else "No trainer is running."
        self._server.status = {
            "show": self._id,
            "run": folder.resolve().name,
            "policy": f"The policy of step {self._checkpoint.step:,}.",
            "training": training,
            "news": self._news if self._news_seconds > 0 else "",
            "episode": episode + self._pace(),
            "last_episode": self._last_episode,
            "feet": self._feet,
            "footfalls": [
                "".join("01"[bool(down)] for down in foot)
                for foot in zip(*self._footfalls, strict=False)
            ],
            "driving": driver and driver.status(),
        }

    def _pace(self) -> str:
        """Says so if the episode runs slower than real time."""
        gaps = np.diff(self._step_times)
        gaps = gaps[gaps < STOPPING_SECONDS]
        pace = self._task.control_period / gaps.mean() if len(gaps) > 10 else 1.0
        return f" It runs at {pace:.0%} of real time." if pace < 0.9 else ""
