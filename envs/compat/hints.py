"""Likely causes of the errors that environments written years ago raise today."""

import re
import traceback

_NUMPY_NAMES = {
    "math": "the module math",
    "float": "float",
    "int": "int",
    "object": "object",
    "complex": "complex",
    "str": "str",
    "bool8": "np.bool_",
    "float_": "np.float64",
    "NaN": "np.nan",
    "Inf": "np.inf",
    "infty": "np.inf",
    "product": "np.prod",
    "alltrue": "np.all",
    "asscalar": "the array's item()",
    "asfarray": "np.asarray with dtype=float",
    "mat": "np.asmatrix",
    "trapz": "np.trapezoid",
}
_OLD_NUMPY = re.compile(r"module 'numpy' has no attribute '(\w+)'|`np\.(\w+)` was removed")
_CAUSES = {
    r"KeyError: None.*terrain_id|required .*argument.*'terrain_id'": (
        "rex-gym's stored configs do not name a terrain. Add --set env_args.terrain_id=plane."
    ),
    r"missing \d+ required (?:positional|keyword-only) arguments?: '(\w+)'.*\n.*constructor\(": (
        r"The constructor needs an argument. Give it with --set env_args.\1=VALUE."
    ),
    r"inhomogeneous shape": (
        "NumPy 1.24 stopped making arrays of lists that mix numbers and arrays. "
        "Look for an array of one number where a plain number belongs."
    ),
    r"only 0-dimensional arrays can be converted": (
        "NumPy no longer takes an array of one number for that number. Use its item() or [0]."
    ),
    r"'(?:Generator|RandomNumberGenerator|[\w.]*\.Generator)' object has no attribute "
    r"'(rand|randn|randint|random_sample|random_integers|seed)'": (
        r"np_random is now a numpy.random.Generator, which has no \1. "
        "Its methods are random, standard_normal and integers."
    ),
    r"module 'collections' has no attribute '(\w+)'|import name '(\w+)' from 'collections'": (
        r"Python 3.10 moved \1\2 to collections.abc."
    ),
    r"No module named '(imp|distutils)'|'time' has no attribute '(clock)'|"
    r"'inspect' has no attribute '(getargspec)'|name '(xrange|unicode|basestring)' is not def": (
        r"The code was written for an older Python, which had \1\2\3\4."
    ),
    r"No module named 'gym\.|cannot import name '\w+' from 'gym[.']|"
    r"module 'gym(?:\.[\w.]+)?' has no attribute|"
    r"unexpected keyword argument '(?:timestep_limit|tags)'": (
        "The code was written for another version of gym than the 0.23.1 that is installed. "
        "Remove or replace what it uses of that version."
    ),
    r"module 'tensorflow' has no attribute|No module named 'tensorflow\.contrib": (
        "The code was written for TensorFlow 1. An environment seldom needs TensorFlow, so "
        "remove the import if you can, or write import tensorflow.compat.v1 as tf."
    ),
    r"Descriptors cannot (?:not )?be created directly": (
        "Its _pb2.py files are too old for today's protobuf. "
        "Set PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=python."
    ),
    r"Failed to read parameter": (
        "It reads a slider of PyBullet's window, and has no window here. "
        "Turn its debugging controls off."
    ),
}


def likely_cause(error: BaseException) -> str | None:
    """A sentence or two of advice, if the error or one that led to it is of a known kind."""
    seen: list[BaseException] = []
    current: BaseException | None = error
    while current and current not in seen:
        if cause := _cause_of(current):
            return cause
        seen.append(current)
        current = current.__cause__ or current.__context__
    return None


def _cause_of(error: BaseException) -> str | None:
    lines = [frame.line for frame in traceback.extract_tb(error.__traceback__)[-1:]]
    text = f"{type(error).__name__}: {error}\n{''.join(map(str, lines))}"
    if (match := _OLD_NUMPY.search(text)) and (name := match[1] or match[2]) in _NUMPY_NAMES:
        return (
            f"The code was written for an older NumPy. Replace np.{name} by {_NUMPY_NAMES[name]}."
        )
    for pattern, cause in _CAUSES.items():
        if match := re.search(pattern, text, re.DOTALL):
            return match.expand(cause)
    return None
