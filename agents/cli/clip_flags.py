"""The flags that name a clip."""

import json
import re
from pathlib import Path

from absl import flags

from agents.cli.command import UsageError

SKILL = "clip"


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "clip", None, "A motion for a legged robot: CSV, DeepMimic's text, or keyframes.", values
    )
    flags.DEFINE_float(
        "clip_rate", None, "The frames a second of a CSV without a header.", flag_values=values
    )
    flags.DEFINE_string("clip_part", None, "The clip's first and last second, as in 2,14.", values)


def overrides(values: flags.FlagValues) -> list[str]:
    given: dict[str, object] = {"clip": values.clip, "clip_rate": values.clip_rate}
    if values.clip_part is not None:
        if not (found := re.fullmatch(r"\[?\s*([\d.]+)\s*[,:]\s*([\d.]+)\s*\]?", values.clip_part)):
            raise UsageError(f"--clip_part is FIRST,LAST in seconds, not {values.clip_part!r}.")
        return [*_texts(given), f"env_args.clip_part=[{found[1]}, {found[2]}]"]
    return _texts(given)


def name(values: flags.FlagValues) -> str | None:
    """What the clip adds to the name of a run."""
    return values.clip and re.sub(r"[^\w-]+", "_", Path(values.clip).stem)[:40]


def _texts(given: dict[str, object]) -> list[str]:
    return [
        f"env_args.{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in given.items()
        if value is not None
    ]
