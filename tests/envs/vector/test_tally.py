import numpy as np
import pytest

from agents.evaluation.estimates import estimates
from envs.vector.tally import Tally, complete_truths, task_metrics


def episode(*infos):
    tally = Tally()
    for number, info in enumerate(infos, 1):
        tally.add(0.0, info, number == len(infos))
    return tally


@pytest.mark.parametrize("kind", [bool, int, float, np.float32, np.uint8, np.atleast_1d])
def test_success_is_an_outcome_whatever_its_type(kind):
    won, lost = (episode(*({"is_success": kind(x)} for x in xs)) for xs in [(0, 0, 1), (1, 0)])
    assert (won.truths, lost.truths) == ({"is_success": True}, {"is_success": False})
    assert task_metrics([won, won, won, lost]) == {"is_success": 0.75}


def test_an_episode_that_ends_with_none_does_not_count():
    episodes = [episode({"won": value}) for value in (True, False, None, None)]
    complete_truths(episodes, set())
    assert task_metrics(episodes) == {"won": 0.5}
    assert estimates(episodes)["won"] == estimates(episodes[:2])["won"]


def test_a_truth_value_that_is_left_out_is_false_from_then_on():
    known, first, later = set(), [episode({"won": True}), episode({})], [episode({})]
    for episodes, share in ((first, 0.5), (later, 0)):
        complete_truths(episodes, known)
        assert task_metrics(episodes) == {"won": share}
