"""Commands from the keyboard of PyBullet's window, and commands drawn into a picture."""

import numpy as np
from absl import logging

from envs.bullet import pybullet
from envs.legged.commands import Command

KEYS = (
    "Hold the arrow keys in the window: up and down walk, left and right turn, and with Shift "
    "they step sideways. Close the window to stop."
)


class KeyboardCommands:
    """The window keeps most letters for itself, so the arrows do everything."""

    def __init__(self, largest: Command, client: int) -> None:
        self._largest, self._client = largest, client
        logging.info(KEYS)

    def at(self, seconds: float) -> Command:
        events = pybullet.getKeyboardEvents(self._client)
        held = {key for key, state in events.items() if state & pybullet.KEY_IS_DOWN}
        ahead = (pybullet.B3G_UP_ARROW in held) - (pybullet.B3G_DOWN_ARROW in held)
        aside = (pybullet.B3G_LEFT_ARROW in held) - (pybullet.B3G_RIGHT_ARROW in held)
        forward, left, turn = self._largest
        if pybullet.B3G_SHIFT in held:
            return ahead * forward, aside * left, 0.0
        return ahead * forward, 0.0, aside * turn


def with_command(
    frame: np.ndarray, command: Command, motion: Command, largest: Command
) -> np.ndarray:
    """Draws a bar for each part of the command, with a mark where the robot's real motion is."""
    from PIL import Image, ImageDraw, ImageFont  # Workers that draw nothing do without it.

    picture = Image.fromarray(frame)
    draw = ImageDraw.Draw(picture, "RGBA")
    line = max(min(picture.height / 22, picture.width / 24), 2)
    font = ImageFont.load_default(0.8 * line)
    draw.rectangle((0, 0, 15.5 * line, 4 * line), fill=(0, 0, 0, 150))
    labels = (("forward", "m/s"), ("left", "m/s"), ("turn", "rad/s"))
    for row, (name, unit) in enumerate(labels):
        y, zero = (row + 1) * line, 12 * line
        draw.text((0.4 * line, y), name, "white", font, "lm")
        draw.text((3.8 * line, y), f"{command[row] + 0.0:+.2f} {unit}", "white", font, "lm")
        shares = np.clip(np.divide([command[row], motion[row]], largest[row] or 1), -1.15, 1.15)
        wanted, real = zero + 2.8 * line * shares
        draw.line((zero - 2.8 * line, y, zero + 2.8 * line, y), "grey")
        if command[row]:
            draw.line((zero, y, wanted, y), "orange", round(line / 2))
        draw.line((real, y - 0.4 * line, real, y + 0.4 * line), "white", max(round(line / 8), 1))
    return np.array(picture)
