"""Takes the points of abandoned steps out of a run's TensorBoard files.

TensorBoard's default loader ignores the event that marks a restart, so they have to go.
"""

import os
import struct
from pathlib import Path

_FOLDERS = ("", "train", "eval")
# A record is its length and that length's checksum, an event, and the event's checksum.
_HEAD = struct.Struct("<QI")
_TAIL_BYTES = 4


def rewind(folder: Path, step: int) -> None:
    """Ends each of our files before its first summary after `step`. Other writers' files stay."""
    for name in _FOLDERS:
        for path in (folder / name).glob("events.out.tfevents.*"):
            is_ours = path.suffix[1:].isdigit() and path.stem == "events.out.tfevents"
            if is_ours and (length := _length_up_to(path, step)) < path.stat().st_size:
                os.truncate(path, length)


def _length_up_to(path: Path, step: int) -> int:
    # Imported late, since a new run has no use for them.
    from google.protobuf.message import DecodeError
    from tensorboard.compat.proto.event_pb2 import Event

    length, whole = 0, path.stat().st_size
    with path.open("rb") as file:
        while length + _HEAD.size <= whole:
            file.seek(length)
            size, _ = _HEAD.unpack(file.read(_HEAD.size))
            end = length + _HEAD.size + size + _TAIL_BYTES
            if end > whole:
                break
            try:
                event = Event.FromString(file.read(size))
            except DecodeError:
                break
            if event.step > step and event.HasField("summary"):
                return length
            length = end
    return whole  # TensorBoard stops at damage too, so what follows it can stay.
