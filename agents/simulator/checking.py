"""Sets the simulator's predictions beside real steps that it has not learned from."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from agents.simulator.real_steps import STRETCH, RealSteps

CHECKED_STEPS = 1, 5, STRETCH
_MOST_STRETCHES = 200
_MOST_PANELS, _COLUMNS = 12, 4
# From observations and actions to the next observations, the rewards and the chances of an ending.
Predictor = Callable[[np.ndarray, np.ndarray], Sequence[np.ndarray]]


@dataclasses.dataclass(frozen=True)
class Check:
    """Outcomes are [stretches, steps, numbers]: the reward, and then the next observation.

    The prediction starts from a stretch's first real observation, and gets only the real actions.
    """

    real: np.ndarray
    predicted: np.ndarray
    lengths: np.ndarray
    deviation: np.ndarray  # Of each number, over all real steps.

    @classmethod
    def of(cls, real_steps: RealSteps, predict: Predictor) -> "Check | None":
        """None until a stretch has been held out."""
        stretches, lengths = real_steps.held_out_stretches(_MOST_STRETCHES)
        if not lengths.size:
            return None
        observ, predicted = stretches.observ[:, 0], []
        for action in stretches.action.swapaxes(0, 1):
            observ, reward, _ = predict(observ, action)
            predicted.append(np.column_stack([reward, observ]))
        steps = real_steps.steps
        return cls(
            np.dstack([stretches.reward, stretches.next_observ]),
            np.stack(predicted, 1),
            lengths,
            np.append(steps.reward.std(), steps.next_observ.std(0)),
        )

    def errors(self) -> dict[str, float]:
        """Root mean squares, in deviations. Always guessing the mean would score about 1."""
        squares = np.square(
            (self.predicted - self.real) / np.where(self.deviation, self.deviation, 1)
        )
        errors = {"simulator/reward_error": squares[:, 0, 0].mean()}
        for steps in CHECKED_STEPS:
            if (long_enough := self.lengths >= steps).any():
                errors[f"simulator/error_{steps}"] = squares[long_enough, steps - 1, 1:].mean()
        return {name: float(np.sqrt(value)) for name, value in errors.items()}

    def picture(self, observation_names: Sequence[str]) -> np.ndarray:
        """The latest of the longest stretches, as an RGB picture."""
        stretch = np.flatnonzero(self.lengths == self.lengths.max())[-1]
        steps = np.arange(1, self.lengths[stretch] + 1)
        names = ["reward", *observation_names][:_MOST_PANELS]
        rows = -(-len(names) // _COLUMNS)
        figure = Figure((11, 0.6 + 2 * rows), dpi=90)
        figure.subplots_adjust(0.06, 0.2 / rows, 0.99, 1 - 0.24 / rows, 0.3, 0.45)
        for column, name in enumerate(names):
            axes = figure.add_subplot(rows, _COLUMNS, column + 1)
            axes.plot(steps, self.real[stretch, : len(steps), column], ".-", color="0.2")
            axes.plot(steps, self.predicted[stretch, : len(steps), column], ".--", color="C1")
            axes.set_title(name[:40], size="medium", parse_math=False)
        figure.legend(["real", "predicted"], loc="upper center", ncols=2, frameon=False)
        figure.supxlabel(
            "Steps since the last real observation that the simulator got", size="medium"
        )
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., :3]
