"""A trained policy for use from Python."""

import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.evaluation.actor import Actor
from agents.legacy.tensorflow_mode import current_shapes_and_control_flow
from agents.model.numpy_policy import checked_batch
from agents.runs.checkpoints import Checkpoint
from agents.runs.opening import SavedRun, open_run, require_matching_sizes
from envs.spaces import Spaces
from envs.vector.group import EnvRecipe


class Policy:
    """Maps batches of observations to actions. Make one with `Policy.load`.

    A recurrent or frame-stacking policy remembers each row of the batch from call to call.
    """

    def __init__(self, run: SavedRun, checkpoint: Checkpoint, trust_config: bool) -> None:
        self._run, self._checkpoint, self._trusted = run, checkpoint, trust_config
        if not trust_config:
            run.require_trust(run.config, named=[run.config.env], in_python=True)
        with current_shapes_and_control_flow():
            self._actor = Actor.restore(run.config, checkpoint)
        self._memory: np.ndarray | None = None
        self._random = np.random.default_rng(run.config.seed)

    @classmethod
    def load(
        cls,
        run_folder: str | os.PathLike[str],
        checkpoint: str | None = None,
        *,
        trust_config: bool = False,
    ) -> "Policy":
        """Loads a run of this project or of the original, by default its newest checkpoint.

        `trust_config` allows importing a network or environment that the run's config names.
        """
        run = open_run(run_folder)
        return cls(run, run.checkpoint(checkpoint), trust_config)

    def act(self, observ: Any, *, temperature: float = 0.0) -> np.ndarray:
        """Actions in the environment's units, for a batch of raw observations.

        They are the most likely ones, or samples if `temperature` is above zero.
        """
        spaces = self._spaces
        if isinstance(observ, Mapping):
            raise ValueError("The policy takes a batch of observations: write [observation].")
        if spaces.observ_entries and np.ndim(observ) == 1:
            observ = [spaces.flatten_observ(each) for each in observ]
        batch = self._checked(observ).reshape(-1, *spaces.observ.low.shape)
        action = self.act_normalized(spaces.observ.normalize(batch), temperature=temperature)
        return spaces.env_action(action)

    def act_normalized(self, observ: Any, *, temperature: float = 0.0) -> np.ndarray:
        """`act` on the network's side of the range maps, where bounded spaces span [-1, 1]."""
        observ = self._checked(observ)
        if self._memory is None or not self._actor.memory_size:
            self._memory = np.zeros((len(observ), self._actor.memory_size), np.float32)
        if len(self._memory) != len(observ):
            raise ValueError(
                f"The policy remembers a batch of {len(self._memory)}, not {len(observ)}. "
                "Call reset() before changing its size."
            )
        noise = self._random.standard_normal((len(observ), self._actor.noise_size))
        action, self._memory = self._actor(observ, self._memory, temperature, noise)
        return action

    def reset(self, indices: Any = None) -> None:
        """Forgets the episode so far, in every row of the batch or in those at `indices`."""
        if indices is None:
            self._memory = None
        elif self._memory is not None:
            self._memory[indices] = 0

    @functools.cached_property
    def _spaces(self) -> Spaces:
        if self._checkpoint.spaces:
            return self._checkpoint.spaces
        # The original did not store the ranges, so they have to come from the environment.
        config = self._run.config
        if not self._trusted:
            self._run.require_trust(config, named=[], in_python=True)
        spaces = EnvRecipe(config.env, config.env_args, config.max_length).probe()
        require_matching_sizes(self._checkpoint, config, spaces)
        return spaces

    def _checked(self, observ: Any) -> np.ndarray:
        return checked_batch(observ, self._actor.model.observ_size)
