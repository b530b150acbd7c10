import numpy as np
import pytest

from tagfolk.learning.trees import fit_forest
from tagfolk.parallel import thread_limit


@pytest.fixture(scope="module")
def features():
    return np.random.default_rng(0).normal(size=(2000, 4))


@pytest.mark.parametrize("outcome", [False, True])
def test_trees_learn_from_a_single_outcome(features, outcome):
    forest = fit_forest(features, np.full(len(features), outcome), rounds=10, seed=0)
    assert forest.probability(features) == pytest.approx(float(outcome), abs=0.05)


def test_a_missing_value_is_read_as_it_was_learned(features):
    is_missing = features[:, 0] > 1
    holed = np.where(is_missing[:, None], np.nan, features)[:, 1:]
    forest = fit_forest(holed, is_missing, rounds=20, seed=0)
    assert forest.probability(holed[is_missing]).min() > 0.9


def test_trees_are_the_same_on_any_number_of_threads(features):
    def margins(threads):
        with thread_limit(threads):
            settings = {"subsample": 0.7, "colsample_bynode": 0.5}
            forest = fit_forest(features, features[:, 0] > 0, rounds=5, seed=0, **settings)
        return forest.margin(features)

    assert np.array_equal(margins(1), margins(2))
