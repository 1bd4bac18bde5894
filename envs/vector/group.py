"""The environments that one worker steps, seen from the network's side of the range maps."""

import contextlib
import dataclasses
import traceback
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from configs import kept_files
from configs.errors import ConfigError, warn_once
from envs.compat import windows
from envs.compat.hints import likely_cause
from envs.compat.user_code import describe
from envs.errors import EnvCrashError, EnvError
from envs.our_tasks import OUR_TASKS
from envs.registry import constructor_of, make, portable
from envs.spaces import Spaces
from envs.spaces.labels import Labels, attribute
from envs.spaces.mirror import Symmetry
from envs.vector.batch_task import BatchTask
from envs.vector.steppers import AllAtOnce, OneByOne, Stepper, batch_of, offers_batch
from envs.vector.tally import Tally

# A number beyond this, and far beyond its box and its episode's start, is an explosion. It would
# ruin the normalizers as surely as a NaN.
_HUGE = 1e10
_HUGE_AT_START = 1e18  # The squares of larger numbers do not fit into 32 bits.
# A smaller number may be meant, but it gets a warning if it is this many times any before it.
_LEAP = 1e4


class StepResults(NamedTuple):
    """One row per slot."""

    observ: np.ndarray
    reward: np.ndarray
    ending: np.ndarray
    # Where an episode ended and a seed was given for the next, that one's first observation.
    first_observ: np.ndarray
    finished: dict[int, Tally]  # By slot.


class Findings(NamedTuple):
    spaces: Spaces
    warnings: Sequence[str]

    def told(self) -> Spaces:
        for warning in self.warnings:
            warn_once("%s", warning)
        return self.spaces


@dataclasses.dataclass(frozen=True)
class EnvRecipe:
    """All that a worker needs to make the environment."""

    env: str | Callable[..., Any]
    env_args: Mapping[str, Any]
    max_length: int
    # Other limits than `max_length`, by slot.
    slot_lengths: Mapping[int, int] = dataclasses.field(default_factory=dict)
    unfilmed: Sequence[int] = ()  # Slots that are never rendered, whatever the `render_mode`.

    def __getstate__(self) -> dict[str, Any]:
        """A class from a notebook travels with the recipe, since a worker cannot import it."""
        return {**vars(self), "env": portable(self.env)}

    @property
    def name(self) -> str:
        return self.env if isinstance(self.env, str) else "the environment"

    def limit_of(self, slot: int) -> int:
        return self.slot_lengths.get(slot, self.max_length)

    def batch(self) -> BatchTask | None:
        """A batch of one, for a look at it, if the environment's class offers one."""
        kind = constructor_of(self.env) if isinstance(self.env, str) else self.env
        if not offers_batch(kind):
            return None
        with self.opened() as env:
            return batch_of(env, 1)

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

    @contextlib.contextmanager
    def opened(self) -> Iterator[gymnasium.Env]:
        """The environment, for a look at it. It refuses a run's files that are lost or edited."""
        kept_files.read(self.env_args)
        with windows.forbidden(), contextlib.closing(self.make()) as env:
            yield env

    def recorder(self) -> Any:
        """None, or what a group tells of each reset and step, in the environment's own units."""

    def probe(self) -> Spaces:
        """Makes the environment once, to learn its spaces or to fail early."""
        return self.examine().told()

    def examine(self) -> Findings:
        """`probe` for a worker, which leaves the warnings to its owner."""
        with self.opened() as env:
            return Findings(Spaces.of_env(env), attribute(env, "departures_from_run") or ())

    def mirror(self, spaces: Spaces) -> Symmetry:
        with self.opened() as env:
            try:
                return Symmetry.of(env, spaces)
            except EnvError:
                raise
            except Exception as error:
                raise EnvError(f"Cannot mirror {self.name}: {describe(error)}") from error


class EnvGroup:
    """Environments by slot number, each made when its slot is first used."""

    def __init__(self, recipe: EnvRecipe, spaces: Spaces) -> None:
        self.spaces = spaces
        self.infos: Mapping[int, Any] = {}  # Of the latest step's slots.
        self.kept: dict[str, Any] = {}  # What a job keeps in its worker from one call to the next.
        self.recorder = recipe.recorder()
        self._recipe = recipe
        self._singles = OneByOne(spaces, recipe.limit_of)
        self._steppers: dict[int, Stepper] = {}
        bounds = np.abs([spaces.observ.low, spaces.observ.high])
        self._limit = np.maximum(10 * np.where(bounds < _HUGE_AT_START, bounds, 0).max(0), _HUGE)
        self._first_levels: dict[int, float | None] = {}
        self._first_observs: dict[int, np.ndarray] = {}
        self._peaks = dict.fromkeys(("observation", "reward"), -1.0)  # The largest so far.

    def env(self, slot: int) -> gymnasium.Env:
        """The slot's environment, or the one that made its batch."""
        stepper = self._steppers[slot]
        return stepper.env if isinstance(stepper, AllAtOnce) else self._singles.envs[slot]

    def open(self, slots: Sequence[int], levels: Sequence[float | None] | None = None) -> None:
        """Makes the environments that are missing, each at its curriculum level if it has one."""
        recipe, given = self._recipe, dict(zip(slots, levels or (), strict=False))
        missing = [slot for slot in slots if slot not in self._steppers]
        is_filmed = recipe.env_args.get("render_mode") and set(missing) - set(recipe.unfilmed)
        for slot in missing:
            if slot not in self._steppers:
                env, batch = recipe.make(), None
                if slot == missing[0] != missing[-1] and not is_filmed:
                    batch = AllAtOnce.of(env, missing, [*map(recipe.limit_of, missing)])
                if batch:
                    self._steppers |= dict.fromkeys(missing, batch)
                else:
                    self._singles.envs[slot], self._steppers[slot] = env, self._singles
            (self._first_levels[slot],) = self.levels([slot])
            self._set_level(slot, given.get(slot))

    def set_progress(self, slots: Sequence[int], progress: float) -> list[float | None]:
        """Tells the environments that ask for it how far the run is. Returns their levels."""
        with self._reporting():
            for stepper, rows in self._by_stepper(slots).items():
                stepper.set_progress([slots[row] for row in rows], progress)
        return self.levels(slots)

    def levels(self, slots: Sequence[int]) -> list[float | None]:
        levels = dict.fromkeys(slots)
        for slot in slots:
            # Before the first reset, a property may have nothing to answer with.
            has_begun = slot in self._first_observs
            with self._reporting() if has_begun else contextlib.suppress(EnvError):
                levels[slot] = self._steppers[slot].level(slot)
        return [_plain_level(level) for level in levels.values()]

    def reset(
        self, slots: Sequence[int], seeds: Sequence[int], evaluating: bool = False
    ) -> np.ndarray:
        """When `evaluating`, an episode does not depend on those before it in a curriculum."""
        self.open(slots)
        if evaluating:
            for slot in slots:
                self._set_level(slot, self._first_levels[slot])
            self.set_progress(slots, 1.0)
        batch = np.empty((len(slots), *self.spaces.observ.low.shape))
        with self._reporting():
            for stepper, rows in self._by_stepper(slots).items():
                own = [slots[row] for row in rows]
                batch[rows] = self._stacked(observs := stepper.reset(own, [seeds[r] for r in rows]))
                if self.recorder:
                    self.recorder.began(own, observs)
        self._require_within(_HUGE_AT_START, batch, "observation", slots)
        self._note_peak(batch, "observation", slots)
        self._first_observs.update(zip(slots, batch, strict=True))
        return self._frames(batch)

    def gain_from_spares(self, slots: Sequence[int]) -> list[bool]:
        """Only our own tasks are known to carry nothing over from one episode to the next."""
        is_ours = self._recipe.name in OUR_TASKS
        return [is_ours and bool(attribute(self.env(slot), "resets_slowly")) for slot in slots]

    def prepare(self, slots: Sequence[int], seeds: Mapping[int, int]) -> list[None]:
        """Begins each slot's next episode in a spare environment, for `reset` to swap in."""
        with self._reporting():
            for slot in slots:
                self._singles.prepare(slot, seeds[slot], self._recipe.make)
        return [None] * len(slots)

    def step(
        self, slots: Sequence[int], actions: np.ndarray, next_seeds: Sequence[int] | None = None
    ) -> StepResults:
        """With `next_seeds`, slots whose episodes end start anew at once."""
        steppers = set(map(self._steppers.get, slots))
        if len(steppers) > 1:
            return self._step_apart(slots, actions, next_seeds)
        with self._reporting():
            stepped = self._steppers[slots[0]].step(slots, self.spaces.env_action(actions))
            observs, rewards, endings, finished, self.infos = stepped
            batch = self._stacked(observs)
            if self.recorder:
                self.recorder.stepped(slots, actions, observs, rewards, self.infos)
        if not np.abs(rewards).max() <= self._peaks["reward"]:
            self._require_within(_HUGE, rewards, "reward", slots)
            self._note_peak(rewards, "reward", slots)
        if not (largest := np.abs(batch).max()) <= _HUGE:
            starts = np.abs([self._first_observs[slot] for slot in slots])
            self._require_within(np.maximum(self._limit, 1e3 * starts), batch, "observation", slots)
        if largest > self._peaks["observation"]:
            self._note_peak(batch, "observation", slots)
        first_observ = observ = self._frames(batch)
        if finished and next_seeds is not None:
            rows = endings.nonzero()[0].tolist()
            first_observ = observ.copy()
            first_observ[rows] = self.reset(list(finished), [next_seeds[row] for row in rows])
        return StepResults(observ, rewards.astype(np.float32), endings, first_observ, finished)

    def render(self, slots: Sequence[int]) -> list[Any]:
        with self._reporting():
            return [self.env(slot).render() for slot in slots]

    def steps_per_second(self, slots: Sequence[int]) -> list[float | None]:
        periods = [Labels.of(self.env(slot)).control_period for slot in slots]
        return [period and round(1 / period, 9) for period in periods]

    def close(self) -> None:
        for stepper in {self._singles, *self._steppers.values()}:
            stepper.close()
        self._steppers = {}

    def switch(self, recipe: EnvRecipe, spaces: Spaces) -> None:
        """Closes the environments, and becomes a new group of another kind."""
        self.close()
        vars(self).update(vars(EnvGroup(recipe, spaces)))

    def _by_stepper(self, slots: Sequence[int]) -> dict[Stepper, list[int]]:
        """The places in `slots` of each stepper's own."""
        found: dict[Stepper, list[int]] = {}
        for row, slot in enumerate(slots):
            found.setdefault(self._steppers[slot], []).append(row)
        return found

    def _step_apart(
        self, slots: Sequence[int], actions: np.ndarray, next_seeds: Sequence[int] | None
    ) -> StepResults:
        shares, parts = self._by_stepper(slots).values(), []
        infos = ChainMap[int, Any]()
        for rows in shares:
            seeds = None if next_seeds is None else [next_seeds[row] for row in rows]
            parts.append(self.step([slots[row] for row in rows], actions[rows], seeds))
            infos = infos.new_child(self.infos)  # type: ignore[arg-type]
        self.infos = infos
        order = np.argsort(np.concatenate(list(shares)))
        *arrays, finished = zip(*parts, strict=True)
        observ, reward, ending, first_observ = (np.concatenate(each)[order] for each in arrays)
        return StepResults(observ, reward, ending, first_observ, dict(ChainMap(*finished)))

    def _set_level(self, slot: int, level: float | None) -> None:
        # A level that is only read, being worked out from the progress, needs no restoring.
        if level is not None and self.levels([slot]) not in ([None], [level]):
            with self._reporting():
                self._steppers[slot].set_level(slot, level)

    def _stacked(self, observs: Any) -> np.ndarray:
        batch = self.spaces.stacked(observs).astype(np.float64, copy=False)
        shape = self.spaces.observ.low.shape
        if batch.shape[1:] != shape:
            raise EnvCrashError(
                f"An observation from {self._recipe.name} has shape {batch.shape[1:]}, "
                f"but its observation_space has {shape}."
            )
        return batch

    def _frames(self, batch: np.ndarray) -> np.ndarray:
        try:
            return self.spaces.frames(batch)
        except ValueError as error:
            raise EnvCrashError(f"In {self._recipe.name}: {error}") from None

    def _require_within(
        self, limit: Any, batch: np.ndarray, kind: str, slots: Sequence[int]
    ) -> None:
        for row, *entry in np.argwhere(~(np.abs(batch) <= limit))[:1].tolist():
            value = batch[row, *entry]
            harm = " So large a number would ruin the normalizer." if np.isfinite(value) else ""
            raise EnvCrashError(f"{self._describe(value, kind, entry, slots[row])}.{harm}")

    def _note_peak(self, batch: np.ndarray, kind: str, slots: Sequence[int]) -> None:
        before, sizes = self._peaks[kind], np.abs(batch)
        self._peaks[kind] = max(before, float(sizes.max()))
        if before >= 0:
            for row, *entry in np.argwhere(sizes >= _LEAP * max(before, 10))[:1].tolist():
                leap = self._describe(batch[row, *entry], kind, entry, slots[row])
                tally = self._steppers[slots[row]].tally(slots[row])
                tally.leap = f"{leap}, and none before it was above {before:.3g}"

    def _describe(self, value: float, kind: str, entry: list[int], slot: int) -> str:
        return (
            f"The {kind}{entry or ''} from {self._recipe.name} is {value:g} "
            f"at step {self._steppers[slot].tally(slot).length} of an episode of agent {slot}"
        )

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        # As text, the traceback survives the way from a worker to the trainer.
        try:
            yield
        except EnvCrashError:
            raise
        except (Exception, SystemExit) as error:
            story = f"{traceback.format_exc()}{likely_cause(error) or ''}".rstrip()
            raise EnvCrashError(f"An exception arose in {self._recipe.name}:\n{story}") from None


def _plain_level(level: Any) -> Any:
    if isinstance(level, np.generic):
        level = level.item()
    if not (level is None or isinstance(level, int | float)):
        raise EnvCrashError(f"curriculum_level must be one number, and it is {level!r}.")
    return level
