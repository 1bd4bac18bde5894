"""The original's container for settings."""

import contextlib
from collections.abc import Iterator
from typing import Any, Self


class AttrDict(dict):
    """Keys read as attributes, and a missing one as None. Set them `with config.unlocked:`."""

    _mutable = False

    def __getattr__(self, key: str) -> Any:
        if key.startswith("__"):
            raise AttributeError(key)
        return self.get(key)

    def __setattr__(self, key: str, value: Any) -> None:
        if not self._mutable:
            raise RuntimeError(f"To set '{key}', put the assignment in 'with config.unlocked:'.")
        if key.startswith("__"):
            raise AttributeError(f"'{key}' cannot be a setting.")
        self[key] = value

    @property
    @contextlib.contextmanager
    def unlocked(self) -> Iterator[None]:
        before, self.__dict__["_mutable"] = self._mutable, True
        try:
            yield
        finally:
            self.__dict__["_mutable"] = before

    def copy(self) -> Self:
        return type(self)(self)

    @property
    def __getstate__(self) -> Any:
        # Objects have had this method only since Python 3.11, and the original's lacks it.
        raise AttributeError("__getstate__")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), None, None, iter(self.items())
