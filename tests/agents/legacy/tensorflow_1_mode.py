"""Runs the original's own tests, and our old programs, after `tf.disable_v2_behavior()`.

That call cannot be undone, so this is a process of its own. It writes each outcome to a JSON file.
"""

import importlib.util
import json
import re
import sys
import tempfile
import types
import unittest
from pathlib import Path

import tensorflow.compat.v1 as tf

ORIGINAL = Path(importlib.util.find_spec("pybullet_envs").origin).parent / "minitaur" / "agents"
NOT_RUN = ("test_no_crash_cheetah", "test_no_crash_ant", "test_session")  # MuJoCo; not a test.


def original_tests():
    for path in sorted(ORIGINAL.rglob("*_test.py")):
        source = path.read_text().replace("import tf.compat.v1", "import tensorflow.compat.v1")
        source = re.sub(r"from [\w.]*\bagents\b", "from agents.legacy", source)
        module = types.ModuleType(path.stem)
        exec(compile(source, path, "exec"), module.__dict__)
        for suite in unittest.defaultTestLoader.loadTestsFromModule(module):
            yield from (test for test in suite if not test.id().endswith(NOT_RUN))


def outcome(test):
    result = unittest.TestResult()
    test.run(result)
    problems = result.errors + result.failures + result.skipped
    return problems[0][1] if problems else "passed"


def main():
    tf.disable_v2_behavior()
    from agents.legacy.scripts import networks
    from tests.agents.legacy import old_program

    with tempfile.TemporaryDirectory() as folder:
        programs = {
            "assembled": lambda: old_program.check_assembled_graph(
                Path(folder, "a"), networks.RecurrentGaussianPolicy
            ),
            "own_algorithm": lambda: old_program.check_own_algorithm(Path(folder, "b")),
        }
        outcomes = {
            "original": {test.id(): outcome(test) for test in original_tests()},
            **{name: outcome(unittest.FunctionTestCase(run)) for name, run in programs.items()},
        }
    Path(sys.argv[1]).write_text(json.dumps(outcomes))


if __name__ == "__main__":
    main()
