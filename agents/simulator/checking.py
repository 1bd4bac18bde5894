"""Sets the simulator's predictions beside real steps that it has not learned from."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from agents.simulator.real_steps import STRETCH, RealSteps

CHECKED_STEPS = 1, 5, STRETCH
_MOST_STRETCHES = 200
_CONSTANT = 1e-9  # A deviation below this is rounding.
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
            np.column_stack([steps.reward, steps.next_observ]).std(0, np.float64),
        )

    @property
    def _varying(self) -> list[int]:
        """The reward's column, and those of the observation that are not constants."""
        return [0, *(1 + np.flatnonzero(self.deviation[1:] > _CONSTANT)).tolist()]

    def errors(self) -> dict[str, float]:
        """Root mean squares, in deviations. Always guessing the mean would score about 1."""
        squares = np.square((self.predicted - self.real) / np.maximum(self.deviation, _CONSTANT))
        errors = {"simulator/reward_error": squares[:, 0, 0].mean()}
        varying = self._varying[1:] or [1]
        for steps in CHECKED_STEPS:
            if (long_enough := self.lengths >= steps).any():
                errors[f"simulator/error_{steps}"] = squares[long_enough, steps - 1][
                    :, varying
                ].mean()
        return {name: float(np.sqrt(value)) for name, value in errors.items()}

    def picture(self, observation_names: Sequence[str]) -> np.ndarray:
        """The latest of the longest stretches, as an RGB picture."""
        stretch = np.flatnonzero(self.lengths == self.lengths.max())[-1]
        steps = np.arange(1, self.lengths[stretch] + 1)
        names, shown = ["reward", *observation_names], self._varying[:_MOST_PANELS]
        rows = -(-len(shown) // _COLUMNS)
        figure = Figure((11, 0.6 + 2 * rows), dpi=90)
        figure.subplots_adjust(0.06, 0.26 / rows, 0.99, 1 - 0.24 / rows, 0.3, 0.45)
        for panel, column in enumerate(shown, 1):
            axes = figure.add_subplot(rows, _COLUMNS, panel)
            axes.plot(steps, self.real[stretch, : len(steps), column], ".-", color="0.2")
            axes.plot(steps, self.predicted[stretch, : len(steps), column], ".--", color="C1")
            axes.set_title(names[column][:40], size="medium", parse_math=False)
        figure.legend(["real", "predicted"], loc="upper center", ncols=2, frameon=False)
        figure.supxlabel(
            "Steps since the last real observation that the simulator got", size="medium"
        )
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., :3]
