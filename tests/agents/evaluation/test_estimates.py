import numpy as np
import pytest
from scipy import stats

from agents.evaluation.estimates import estimates, of_ratio, of_share
from envs.vector.tally import Tally


def episode(*infos):
    tally = Tally()
    for step, info in enumerate(infos, 1):
        tally.add(1.0, info, is_last=step == len(infos))
    return tally


def test_scores_have_students_interval():
    # The standard error is √0.5, and the table gives t = 2.7764 for four degrees of freedom.
    assert of_ratio([1, 2, 3, 4, 5], [1] * 5) == pytest.approx((3, 1.0368, 4.9632), abs=1e-4)


def test_a_mean_over_steps_leaves_out_one_episode_at_a_time():
    # Without each episode in turn, the means are 2, 9/4 and 5/3. t is 4.3027 for three episodes.
    margin = 4.302653 * np.sqrt(2 * np.var([2, 9 / 4, 5 / 3]))
    assert of_ratio([2, 3, 7], [1, 2, 3]) == pytest.approx((2, 2 - margin, 2 + margin))


def test_the_interval_of_a_mean_over_steps_covers_the_truth_95_times_in_100():
    random, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        lengths = random.integers(10, 100, 20)
        _, low, high = of_ratio(lengths * random.normal(3, 1, 20), lengths)
        covered += low < 3 < high
    assert 925 < covered < 970


@pytest.mark.parametrize("hits", [0, 1, 7, 20])
def test_shares_have_the_exact_binomial_interval(hits):
    interval = stats.binomtest(hits, 20).proportion_ci()
    assert of_share(hits, 20) == pytest.approx((hits / 20, *interval))


def test_one_episode_gives_a_number_no_interval():
    assert of_ratio([6], [3]) == (2, None, None)


def test_numbers_count_by_the_step_and_truths_by_the_episode():
    short = episode({"speed": 4.0, "fell": True})
    long = episode(*[{"speed": 0.0, "fell": True}] * 2, {"speed": 0.0, "fell": False, "score": 9})
    means = {name: each.mean for name, each in estimates([short, long]).items()}
    assert means == {"score": 2, "length": 2, "speed": 1, "fell": 0.5, "task/score": 9}
