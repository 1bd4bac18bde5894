"""How a run stands."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Progress:
    step: int
    steps_per_second: float = 0.0  # Since this start, evaluation included.
    train_score: float | None = None
    eval_score: float | None = None
    evaluated: bool = False  # Whether `eval_score` is new.
