import numpy as np
import polars as pl
import pytest
import xgboost

from tagfolk.learning.lists import as_lists, flatten
from tagfolk.learning.metrics import calibration, precision_at
from tagfolk.learning.trees import fit_forest


@pytest.mark.parametrize("objective", ["binary:logistic", "reg:squarederror", "count:poisson"])
def test_our_reading_of_trees_equals_xgboosts(objective):
    random = np.random.default_rng(0)
    features = random.normal(size=(700, 6)).astype(np.float32)
    target = features[:, 0] * features[:, 1] + random.normal(size=700) > 0.5
    settings = {"objective": objective, "max_depth": 5, "max_bin": 64}
    forest = fit_forest(features, target, rounds=15, seed=0, **settings)
    booster = xgboost.train(settings, xgboost.QuantileDMatrix(features, target, max_bin=64), 15)
    margins = forest.margin(features)
    assert margins == pytest.approx(
        booster.inplace_predict(features, predict_type="margin"), abs=1e-4
    )
    assert np.ptp(margins - forest.contributions(features).sum(axis=1)) < 1e-4


def test_lists_survive_flattening():
    lists = pl.Series("tags", [[], ["a", "b"], [], ["c"]])
    assert as_lists("tags", *flatten(lists)).equals(lists)


def test_precision_counts_missing_places_as_wrong():
    assert (
        precision_at(pl.Series([["a"], ["b", "x", "c"]]), pl.Series([["a"], ["b", "c"]]), 3) == 0.5
    )


def test_calibration_bands():
    bands = calibration(np.array([0.02, 0.04, 1.0]), np.array([False, True, True]))
    assert [(band["from"], band["count"], band["observed"]) for band in bands] == [
        (0, 2, 0.5),
        (0.9, 1, 1),
    ]
