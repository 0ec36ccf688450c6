import itertools
import math
import random
from fractions import Fraction

import pytest

from witnessbox.stats import Outcome, Trials, estimate, paired_difference, paired_p_value, pass_power, run_statistics


@pytest.mark.parametrize(("hits", "count"), [(81, 263), (15, 148), (0, 20), (1, 29), (5, 5)])
def test_the_interval_ends_where_the_score_test_begins_to_reject(hits, count):
    found = estimate([1] * hits + [0] * (count - hits))
    assert found.low <= found.rate == hits / count <= found.high
    for bound in {found.low, found.high} - {found.rate}:
        assert abs(found.rate - bound) / math.sqrt(bound * (1 - bound) / count) == pytest.approx(1.96, abs=1e-3)


def test_repeats_do_not_narrow_the_interval():
    once = [Outcome("p", f"s{number}", number < 7) for number in range(10)]
    assert run_statistics(once * 20)["p"]["interval"] == run_statistics(once)["p"]["interval"]


def test_pass_k_is_the_share_of_k_subsets_that_all_pass():
    tries = [True] * 4 + [False] * 2
    for k in range(1, 7):
        subsets = list(itertools.combinations(tries, k))
        assert pass_power([Trials(4, 6)], k).rate == pytest.approx(sum(map(all, subsets)) / len(subsets))
    assert pass_power([Trials(1, 1), Trials(0, 2)], 2).samples == 1


def test_the_paired_test_matches_trying_every_sign():
    chance = random.Random(1)
    for _ in range(60):
        differences = [Fraction(chance.randint(-3, 3), chance.choice([3, 4])) for _ in range(chance.randint(1, 7))]
        sums = [abs(sum(signed)) for signed in itertools.product(*((d, -d) for d in differences))]
        assert paired_p_value(differences) == sum(total >= abs(sum(differences)) for total in sums) / len(sums)


def test_a_large_comparison_is_close_to_the_exact_binomial():
    exact = 2 * sum(math.comb(3000, k) for k in range(1441)) / 2**3000
    assert paired_p_value([Fraction(1)] * 1440 + [Fraction(-1)] * 1560) == pytest.approx(exact, rel=0.01)


def test_intervals_cover_the_truth_when_repeats_are_correlated():
    chance, rates, differences = random.Random(2), 0, 0
    for _ in range(400):
        skills = [chance.choice([0.1, 0.9]) for _ in range(20)]
        old, new = ([Fraction(sum(chance.random() < s * k for _ in range(3)), 3) for s in skills] for k in (1, 0.8))
        rate, difference = estimate(old), paired_difference([b - a for a, b in zip(old, new, strict=True)])
        rates += rate.low <= 0.5 <= rate.high
        differences += difference.low <= -0.1 <= difference.high
    assert min(rates, differences) >= 0.94 * 400
