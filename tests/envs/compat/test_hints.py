"""The errors are raised by the installed libraries, so a change in their wording shows here."""

import pytest

from envs import EnvError
from envs.compat.hints import likely_cause
from envs.vector.group import EnvRecipe

IMPORTS = "import collections, gym, numpy as np, time\n"


def error_of(code, folder):
    (folder / "old.py").write_text(IMPORTS + code)
    try:
        exec(compile(IMPORTS + code, folder / "old.py", "exec"), {})
    except Exception as error:
        return error
    pytest.fail("It did not fail.")


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("np.math.factorial(3)", "np.math by the module math"),
        ("np.float(1)", "np.float by float"),
        ("np.Inf", "np.Inf by np.inf"),
        ("np.array([1.0, np.ones(1)])", "array of one number"),
        ("float(np.ones(1))", "item()"),
        ("np.random.default_rng(0).randint(3)", "has no randint"),
        ("terrain_id = None; {}[terrain_id]", "env_args.terrain_id=plane"),
        ("collections.Iterable", "Iterable to collections.abc"),
        ("from collections import Mapping", "Mapping to collections.abc"),
        ("time.clock()", "older Python, which had clock"),
        ("from gym.spaces import prng", "another version of gym"),
        ("gym.GoalEnv", "another version of gym"),
        ("import gym.envs.classic_control.rendering", "another version of gym"),
        ("try: np.int\nexcept Exception: raise RuntimeError", "np.int by int"),
    ],
)
def test_old_code_gets_its_likely_cause(code, advice, tmp_path):
    assert advice in likely_cause(error_of(code, tmp_path))


@pytest.mark.parametrize("code", ["1 / 0", "np.zeroes(3)", "{}[None]", "(lambda a: 0)()"])
def test_other_errors_get_no_guess(code, tmp_path):
    assert likely_cause(error_of(code, tmp_path)) is None


@pytest.mark.parametrize(
    ("code", "advice"),
    [("def Old():\n np.float", "np.float by float"), ("def Old(legs): pass", "env_args.legs=")],
)
def test_a_failure_to_make_the_environment_gives_the_cause(code, advice, tmp_path):
    (tmp_path / "old.py").write_text(IMPORTS + code)
    with pytest.raises(EnvError, match=advice):
        EnvRecipe(f"{tmp_path}/old.py:Old", {}, 10).make()
