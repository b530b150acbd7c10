import numpy as np
import polars as pl
import pytest

import tagfolk
from tagfolk import GrowthModel, InputError, NotEnoughDataError
from tagfolk.growth.cotraining import helpful_members
from tagfolk.growth.learners import Sample, Svr, closeness, stable_features

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def labels(site):
    """Growth follows the number of answers, and is 0 for those who gave none."""
    answers = (
        site.events.drop_nulls("user").group_by("user").agg((pl.col("kind") == "answer").sum())
    )
    return answers.sort("user").select("user", growth=pl.col("kind") / pl.col("kind").max())


@pytest.fixture(scope="module")
def taught(site, labels):
    return GrowthModel().fit(site.with_labels(labels[:200]))


def test_growth_is_on_the_labels_scale_and_survives_saving(site, labels, taught, tmp_path):
    result = taught.predict(site)
    assert result.null_count().sum_horizontal().item() == 0
    both = labels[200:].join(result, on="user")
    assert both["growth_right"].median() == pytest.approx(both["growth"].median(), rel=0.3)
    assert (both.filter(pl.col("growth") == 0)["growth_right"] == 0).mean() > 0.8
    taught.save(tmp_path / "model")
    assert tagfolk.load(tmp_path / "model").predict(site).equals(result)


def test_a_fitted_model_is_scored_on_unseen_labels_alone(site, labels, taught):
    found = taught.evaluate(site.with_labels(labels))
    assert found.tested == labels.height - 200
    assert len(found.tables["models"]) == 9
    assert all(row["score"] > found.baseline + 0.2 for row in found.tables["models"][1:])
    with pytest.raises(NotEnoughDataError, match="not learned from"):
        taught.evaluate(site.with_labels(labels[:5]))


def test_labels_already_learned_are_held_out_in_folds(site, labels, taught):
    noise = labels[:60].with_columns(growth=10 ** np.random.default_rng(0).uniform(-4, 0, 60))
    found = taught.evaluate(site.with_labels(noise))
    assert "in 3 folds" in found.summary
    assert found.tested == 60 and found.score < found.baseline + 0.1


def test_labels_off_the_scale_are_refused(site, labels):
    with pytest.raises(InputError, match="scale them to 0 to 1"):
        GrowthModel().fit(site.with_labels(labels.with_columns(pl.col("growth") * 50)))


def test_a_handful_of_labels_is_set_aside_with_a_warning(site, labels, model, caplog):
    few = GrowthModel(horizon=180).fit(site.with_labels(labels[:5]))
    assert "too few" in caplog.text
    assert few.predict(site).equals(model.predict(site))


def test_cotraining_takes_a_teachers_label_only_where_it_helps():
    def constant(value):
        return Svr(np.ones(1), np.zeros((0, 1)), np.zeros(0), value)

    features, pool = np.repeat([[0.0], [9.0]], 5, axis=0), np.array([[0.1], [9.1]])
    sample = Sample(features, np.repeat([1.0, -1.0], 5), 0)
    rows, _ = helpful_members(sample, pool, closeness(pool, features), constant(1), constant(0))
    assert rows.tolist() == [0]


def test_the_filter_drops_features_whose_weight_swings():
    weights = np.array([[1.0, 2.0, 0.1], [1.1, -2.0, np.nan], [0.9, 1.0, -0.1]])
    assert stable_features(weights).tolist() == [True, False, False]
