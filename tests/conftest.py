import gc
import os

import pytest

from configs.errors import warn_once

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Building a graph makes millions of objects that are not garbage.
gc.set_threshold(100_000)


@pytest.fixture(autouse=True)
def fresh_warnings():
    """Otherwise a test would miss a warning that an earlier one has caused."""
    warn_once.cache_clear()
