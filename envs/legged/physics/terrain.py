"""The ground's shapes.

Each kind repeats without end, so a simulator can move a patch of it along under the robot.
"""

import math

import numpy as np

from envs.legged.robot.arguments import TerrainArguments

TOP_LEVEL = 10  # A terrain at level n has n tenths of its full height.
_PERIODS = 3  # Across a patch.
_GRID = 24  # Heights along a side of rough ground. The slopes' count divides it.
_SHADES = 1.3, 0.5, 1.05, 0.4, 0.8  # From the floor up.


class Blocks:
    """Ground that is made of boxes. This one is flat."""

    is_random = False

    def __init__(self, period: float, kind: str = "flat", level: int = 0) -> None:
        self.period, self.kind, self.level = period, kind, level

    def boxes(self) -> list[tuple[list[float], list[float]]]:
        """The half sides and the centre of each box in a patch."""
        half = _PERIODS * self.period / 2
        return [([half, half, 0.5], [0, 0, -0.5])]

    def shades(self) -> list[float]:
        """How light to draw each box. From above only the treads show, so the levels differ."""
        _, levels = np.unique([centre[2] for _, centre in self.boxes()], return_inverse=True)
        return [_SHADES[level] for level in levels]


class Stairs(Blocks):
    """Four steps up, a landing, four steps down and a landing, along x."""

    STEPS, LANDING_TREADS = 4, 3
    TREADS = 2 * (STEPS - 1 + LANDING_TREADS)  # In a period.

    def __init__(self, rise: float, tread: float, level: int) -> None:
        super().__init__(self.TREADS * tread, "stairs", level)
        self.rise, self._tread = rise, tread
        self.far_side = self.period - self.LANDING_TREADS / 2 * tread  # The last step's x.

    def boxes(self) -> list[tuple[list[float], list[float]]]:
        boxes = super().boxes()
        for step in range(self.STEPS):
            half_length = self.period / 2 - (self.LANDING_TREADS / 2 + step) * self._tread
            halves = [half_length, _PERIODS * self.period / 2, 0.5]
            top = (step + 1) * self.rise
            boxes += [(halves, [side * self.period / 2, 0, top - 0.5]) for side in (-1, 1)]
        return boxes


class Hills:
    """A square grid of heights, in which the first index runs along x."""

    def __init__(
        self, heights: np.ndarray, cell: float, kind: str, level: int, is_random: bool = False
    ) -> None:
        self.heights, self.cell = heights, cell
        self.period, self.kind, self.level = len(heights) * cell, kind, level
        self.is_random = is_random  # Otherwise, the kind and the level fix the shape.
        self.middle = float(heights.min() + heights.max()) / 2

    def patch(self) -> np.ndarray:
        """The heights of a patch whose middle is at the origin."""
        half = _PERIODS * len(self.heights) // 2
        indices = (np.arange(-half, half + 1) - 1) % len(self.heights)
        return self.heights[np.ix_(indices, indices)]


Surface = Blocks | Hills
Point = tuple[float, float]


def make_surface(kind: str, level: int, seed: int, arguments: TerrainArguments) -> Surface:
    leg, share = arguments.leg_length, level / TOP_LEVEL
    if kind == "flat" or not level:
        return Blocks(10 * leg)
    if kind == "stairs":
        return Stairs(share * arguments.stair_height * leg, arguments.stair_depth * leg, level)
    if kind == "rough":
        bumps = np.random.default_rng(seed).random((_GRID, _GRID))
        # A shape that gets new heights in Bullet keeps its first bounds, so all must span the same.
        bumps = (bumps - bumps.min()) / np.ptp(bumps)
        heights = share * arguments.bump_height * leg * bumps
        return Hills(heights, 0.375 * leg, kind, level, is_random=True)
    profile = np.array([0, 1, 2, 3, 4, 4, 4, 3, 2, 1, 0, 0]) * leg
    gradient = share * math.tan(math.radians(arguments.slope))
    return Hills(np.outer(gradient * profile, np.ones(len(profile))), leg, kind, level)


def patch_centre(surface: Surface, centre: Point, x: float, y: float) -> Point:
    """Where the patch that lies around `centre` belongs, once the robot is at x and y."""
    period = surface.period
    if max(abs(x - centre[0]), abs(y - centre[1])) > 0.6 * period:
        return period * round(x / period), period * round(y / period)
    return centre


class Terrain:
    """The surface under each of some robots, and their heights as arrays."""

    def __init__(self, given: TerrainArguments, count: int) -> None:
        self.surfaces: list[Surface] = [make_surface("flat", 0, 0, given)] * count
        self.is_flat = set(given.terrains) == {"flat"}
        self._has_stairs = "stairs" in given.terrains
        self._tread = given.stair_depth * given.leg_length
        self._rises, self._cells = np.zeros((count, 1)), np.ones((count, 1))
        side = _GRID if {"rough", "slopes"} & set(given.terrains) else 0
        self._grids = np.zeros((count, side, side))

    def lay(self, row: int, surface: Surface) -> None:
        self.surfaces[row], self._rises[row], self._grids[row] = surface, 0, 0
        if isinstance(surface, Stairs):
            self._rises[row] = surface.rise
        elif isinstance(surface, Hills):
            repeats = _GRID // len(surface.heights)
            self._grids[row] = np.tile(surface.heights, (repeats, repeats))
            self._cells[row] = surface.cell

    def heights(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each robot's ground at its own points. `x`, `y` and the result are [robots, points]."""
        heights = np.zeros(x.shape)
        if self._has_stairs:
            half = Stairs.TREADS / 2
            treads = abs((x / self._tread + half) % Stairs.TREADS - half)
            steps = np.ceil(treads - Stairs.LANDING_TREADS / 2).clip(0, Stairs.STEPS)
            heights += self._rises * steps
        if self._grids.size:
            (row, along), (column, across) = (np.divmod(each / self._cells, 1) for each in (x, y))
            robots, i, j = np.arange(len(x))[:, None], row.astype(int), column.astype(int)
            near, far, left, right = (each % _GRID for each in (i - 1, i, j - 1, j))
            ahead, beside = self._grids[robots, far, left], self._grids[robots, near, right]
            first, last = self._grids[robots, near, left], self._grids[robots, far, right]
            # Bullet cuts each cell into two triangles along this diagonal.
            heights += np.where(
                along + across < 1,
                first + along * (ahead - first) + across * (beside - first),
                last + (1 - along) * (beside - last) + (1 - across) * (ahead - last),
            )
        return heights
