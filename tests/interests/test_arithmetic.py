import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge as ReferenceRidge
from sklearn.metrics import f1_score

from tagfolk.interests.holdout import measures
from tagfolk.interests.views import FOLDS, Ridge, bag
from tagfolk.learning.factors import column_vectors, graph_vectors
from tagfolk.learning.graphs import best_of_groups, member_graph, rows_of
from tagfolk.learning.network import fit_network, softmax_slope

SCORES = st.floats(width=32, allow_nan=False).map(lambda score: score + 0.0)


@given(st.lists(st.tuples(st.integers(0, 4), SCORES)), st.integers(1, 4))
def test_best_of_groups_agrees_with_sorting(pairs, count):
    groups = np.array([group for group, _ in pairs], np.int32)
    scores = np.array([score for _, score in pairs], np.float32)
    expected = []
    for group in range(5):
        expected += sorted(np.flatnonzero(groups == group), key=lambda row: -scores[row])[:count]
    assert best_of_groups(groups, scores, count).tolist() == expected


def test_rows_of_gives_the_first_row_or_minus_one():
    assert rows_of(pl.Series(["b", None, "z", "a"]), pl.Series(["a", "b", "a"])).tolist() == [
        1,
        -1,
        -1,
        0,
    ]


def test_the_member_graph_skips_the_self_and_the_anonymous():
    events = pl.DataFrame({"user": ["a", "a", "a", None], "other": ["b", "b", "a", "b"]})
    assert member_graph(events, pl.Series(["a", "b"])).toarray().tolist() == [[0, 2], [0, 0]]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_bagged_ridge_agrees_with_scikit_learn(form):
    rng = np.random.default_rng(0)
    features = rng.random((53, 5), np.float32)
    truth, members = (rng.random((53, 3)) < 0.3).astype(np.float32), np.arange(53)
    view = Ridge(lambda rows: form(features[rows]), 2)
    weights, out_of_fold = bag(view, members, truth)
    each = []
    for fold in range(FOLDS):
        known = members % FOLDS != fold
        reference = ReferenceRidge(2).fit(features[known], truth[known])
        each.append(reference.predict(features) - truth[known].mean(axis=0))
        np.testing.assert_allclose(out_of_fold[~known], each[-1][~known], atol=1e-4)
    np.testing.assert_allclose(view.scorer(weights)(members), np.mean(each, axis=0), atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_factors_agree_with_exact_ones(seed):
    rng = np.random.default_rng(seed)
    block = np.arange(300) % 4
    links = np.triu(rng.random((300, 300)) < np.where(block[:, None] == block, 0.4, 0.02), 1)
    graph = (links + links.T).astype(np.float32)
    graph /= np.sqrt(np.outer(graph.sum(axis=0), graph.sum(axis=0)))
    values, vectors = np.linalg.eigh(graph)
    found_values, found = graph_vectors(sparse.csr_array(graph), 16, seed)
    np.testing.assert_allclose(found_values[:4], values[:-5:-1], atol=1e-4)
    for basis in (found, column_vectors(sparse.csr_array(graph), 16, seed)):
        np.testing.assert_allclose(
            np.linalg.norm(vectors[:, -4:].T @ basis[:, :4], axis=0), 1, atol=1e-3
        )


def test_the_network_learns_what_no_linear_model_can():
    features = np.random.default_rng(0).standard_normal((600, 2))
    target = np.eye(2)[(features[:, 0] * features[:, 1] > 0).astype(int)]
    network = fit_network(features[:400], target[:400], softmax_slope, seed=0, steps=200)
    assert (
        network.margin(features[400:]).argmax(axis=1) == target[400:].argmax(axis=1)
    ).mean() > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_micro_f1_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores, truth = rng.random((40, 7)), (rng.random((40, 7)) < 0.3).astype(int)
    counts = truth.sum(axis=1)
    chosen = (-scores).argsort(axis=1).argsort(axis=1) < counts[:, None]
    expected = f1_score(truth, chosen, average="micro")
    assert measures(scores, truth, counts)["micro-F1"] == pytest.approx(expected)
