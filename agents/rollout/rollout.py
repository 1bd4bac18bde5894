"""A rollout is what the learner learns from, whoever collected it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from envs.vector.tally import Tally

Values = Any  # An array or a tensor, with one entry per step.


class Transition(NamedTuple):
    observ: Values  # Stacked frames, as is `next_observ`.
    state: Values  # The recurrent state before the step.
    sample: Values
    params: Values  # Of the distribution that was sampled. If None, the learner works them out.
    reward: Values
    ending: Values
    next_observ: Values


class Rollout(NamedTuple):
    """Real steps without padding, sequence after sequence.

    A sequence is a whole episode, or a stretch of one agent's steps in which episodes may end.
    """

    steps: Transition
    time: Values  # Counts from 0 in each sequence.
    # The episodes that ended on the way. The graph knows nothing of them, and leaves this empty.
    episodes: Sequence[Tally] = ()
