"""`metrics.csv`: a run's learning curve, one row per logged training score or evaluation."""

import csv
from collections.abc import Mapping
from pathlib import Path

from agents.runs.errors import writing_to
from agents.runs.files import replacing

FILE_NAME = "metrics.csv"
COLUMNS = (
    "step",
    "seconds",
    "phase",
    "mean_score",
    "mean_length",
    "steps_per_second",
    "kl_change",
    "penalty",
    "avg_policy_loss",
    "avg_value_loss",
    "avg_entropy",
    "explained_variance",
)


def rewind(folder: Path, step: int) -> None:
    """Starts the file, or drops the rows that a killed run wrote after its checkpoint at `step`."""
    kept = [row for row in read(folder) if int(row["step"]) <= step]
    with replacing(folder / FILE_NAME) as file:
        file.writelines(_line(row).encode() for row in [{name: name for name in COLUMNS}, *kept])


def append(folder: Path, row: Mapping[str, object]) -> None:
    with writing_to(folder / FILE_NAME), (folder / FILE_NAME).open("a", encoding="utf-8") as file:
        file.write(_line(row))


def read(folder: Path) -> list[dict[str, str]]:
    """The complete rows, as text."""
    if not (folder / FILE_NAME).is_file():
        return []
    with (folder / FILE_NAME).open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row for row in rows if None not in row.values() and row.get("step", "").isdigit()]


def _line(row: Mapping[str, object]) -> str:
    cells = (row.get(column, "") for column in COLUMNS)
    return (
        ",".join(f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in cells) + "\n"
    )
