import gc
import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Building a graph makes millions of objects that are not garbage.
gc.set_threshold(100_000)
