"""The environments that one worker steps, seen from the network's side of the range maps."""

import contextlib
import dataclasses
import enum
import random
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from configs.errors import ConfigError
from envs.compat.user_code import describe
from envs.errors import EnvCrashError, EnvError
from envs.registry import make
from envs.spaces import Spaces


class Ending(enum.IntEnum):
    """How a step left its episode. As a truth value it is the usual `done`."""

    RUNNING = 0
    TERMINATED = 1
    TRUNCATED = 2
    DROPPED = 3  # The worker was lost, so the step never happened.


class StepResults(NamedTuple):
    observ: np.ndarray
    reward: np.ndarray
    ending: np.ndarray
    # Where an episode ended and a seed was given for the next, that one's first observation.
    first_observ: np.ndarray

    def pack(self) -> np.ndarray:
        """One row of numbers per transition: a single array is the cheapest thing to send."""
        columns = [field.reshape(len(self.reward), -1) for field in self]
        return np.concatenate(columns, 1, dtype=np.float32)

    @classmethod
    def unpack(cls, table: np.ndarray, shape: tuple[int, ...]) -> "StepResults":
        size = table.shape[1] // 2 - 1
        observ, first_observ = table[:, :size], table[:, size + 2 :]
        ending = table[:, size + 1].astype(np.int32)
        return cls(
            observ.reshape(-1, *shape), table[:, size], ending, first_observ.reshape(-1, *shape)
        )


@dataclasses.dataclass(frozen=True)
class EnvRecipe:
    """All that a worker needs to make the environment."""

    env: str | Callable[..., Any]
    env_args: Mapping[str, Any]
    max_length: int
    # Other limits than `max_length`, by slot.
    slot_lengths: Mapping[int, int] = dataclasses.field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.env if isinstance(self.env, str) else "the environment"

    def make(self) -> gymnasium.Env:
        try:
            return make(self.env, **self.env_args)
        except (EnvError, ConfigError):
            raise
        except Exception as error:
            # Gymnasium appends all the arguments to a TypeError's text.
            cause = error.__context__ if type(error) is TypeError else None
            reason = describe(cause or error)
            raise EnvError(f"Cannot make {self.name}: {reason}") from error

    def probe(self) -> Spaces:
        """Makes the environment once, to learn its spaces or to fail early."""
        with contextlib.closing(self.make()) as env:
            return Spaces.of(env.observation_space, env.action_space)


class EnvGroup:
    """Environments by slot number, each made when its slot is first used."""

    def __init__(self, recipe: EnvRecipe, spaces: Spaces) -> None:
        self._recipe = recipe
        self._spaces = spaces
        self._envs: dict[int, gymnasium.Env] = {}
        self._lengths: dict[int, int] = {}

    def open(self, slots: Sequence[int]) -> None:
        for slot in slots:
            if slot not in self._envs:
                self._envs[slot] = self._recipe.make()

    def reset(self, slots: Sequence[int], seeds: Sequence[int]) -> np.ndarray:
        self.open(slots)
        observs = []
        with self._reporting():
            for slot, seed in zip(slots, seeds, strict=True):
                # Many environments draw their start from the global generators.
                random.seed(seed)
                np.random.seed(seed)
                observs.append(self._envs[slot].reset(seed=seed)[0])
                self._lengths[slot] = 0
        return self._normalized(observs, slots)

    def step(
        self, slots: Sequence[int], actions: np.ndarray, next_seeds: Sequence[int] | None = None
    ) -> np.ndarray:
        """Returns packed `StepResults`. With `next_seeds`, slots that end start anew at once."""
        observs, rewards, endings = [], [], []
        lengths, recipe = self._lengths, self._recipe
        env_actions: Any = self._spaces.env_action(actions)
        if self._spaces.action is None:
            env_actions = env_actions.tolist()
        with self._reporting():
            for slot, action in zip(slots, env_actions, strict=True):
                observ, reward, terminated, truncated, _ = self._envs[slot].step(action)
                lengths[slot] += 1
                observs.append(observ)
                rewards.append(reward)
                if terminated:
                    endings.append(Ending.TERMINATED)
                elif truncated or lengths[slot] >= recipe.slot_lengths.get(slot, recipe.max_length):
                    endings.append(Ending.TRUNCATED)
                else:
                    endings.append(Ending.RUNNING)
            reward = np.array(rewards, np.float32).reshape(len(slots))
        self._check_finite(reward, "reward", slots)
        observ = first_observ = self._normalized(observs, slots)
        ended = [index for index, ending in enumerate(endings) if ending]
        if ended and next_seeds is not None:
            first_observ = observ.copy()
            first_observ[ended] = self.reset(
                [slots[index] for index in ended], [next_seeds[index] for index in ended]
            )
        return StepResults(observ, reward, np.array(endings, np.int32), first_observ).pack()

    def render(self, slots: Sequence[int]) -> list[Any]:
        with self._reporting():
            return [self._envs[slot].render() for slot in slots]

    def steps_per_second(self, slots: Sequence[int]) -> list[float | None]:
        return [self._envs[slot].metadata.get("render_fps") for slot in slots]

    def close(self) -> None:
        while self._envs:
            self._envs.popitem()[1].close()

    def _normalized(self, observs: list[Any], slots: Sequence[int]) -> np.ndarray:
        with self._reporting():
            if self._spaces.observ_entries:
                observs = [self._spaces.flatten_observ(observ) for observ in observs]
            batch = np.array(observs, np.float64)
        shape = self._spaces.observ.low.shape
        if batch.shape[1:] != shape:
            raise EnvCrashError(
                f"An observation from {self._recipe.name} has shape {batch.shape[1:]}, "
                f"but its observation_space has {shape}."
            )
        batch = self._spaces.observ.normalize(batch).astype(np.float32)
        self._check_finite(batch, "observation", slots)
        return batch

    def _check_finite(self, batch: np.ndarray, kind: str, slots: Sequence[int]) -> None:
        if not np.isfinite(batch).all():
            row, *entry = np.argwhere(~np.isfinite(batch))[0].tolist()
            raise EnvCrashError(
                f"The {kind}{entry or ''} from {self._recipe.name} is {batch[row, *entry]} "
                f"at step {self._lengths[slots[row]]} of an episode of agent {slots[row]}."
            )

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        # As text, the traceback survives the way from a worker to the trainer.
        try:
            yield
        except Exception:
            raise EnvCrashError(
                f"An exception arose in {self._recipe.name}:\n{traceback.format_exc().rstrip()}"
            ) from None
