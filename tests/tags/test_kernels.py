import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import ndcg_score
from sklearn.svm import LinearSVC

from tagfolk.tags import linear
from tagfolk.tags.margins import margins, scorer_of
from tagfolk.tags.ranker import fit_ranker
from tagfolk.tags.rows import STEP, Rows, no_rows, shared_entries
from tagfolk.tags.scoring import ranking_measures
from tagfolk.tags.tallies import no_tally, tallied

seeds = pytest.mark.parametrize("seed", range(5))


def as_rows(matrix):
    sparse = csr_array(matrix.astype(np.float32))
    return Rows(sparse.indptr.astype(np.int64), sparse.indices.astype(np.uint32), sparse.data)


def as_vectors(matrix):
    rows = as_rows(matrix)
    return rows._replace(value=np.rint(rows.value / STEP).astype(np.uint8))


def post_vectors(random, shape):
    return random.integers(256, size=shape) * (random.random(shape) < 0.4) * STEP


def as_matrix(rows, width):
    return csr_array((rows.value, rows.index, rows.starts), (rows.height, width)).toarray()


def sparse_matrix(random, shape, density):
    return (random.normal(size=shape) * (random.random(shape) < density)).astype(np.float32)


@seeds
def test_rows_behave_as_matrices(seed):
    random = np.random.default_rng(seed)
    first, second = sparse_matrix(random, (2, 30, 12), 0.2)
    rows, numbers = as_rows(first), random.integers(30, size=10)
    assert (as_matrix(rows.transposed(12), 30) == first.T).all()
    assert (as_matrix(rows.take(numbers), 12) == first[numbers]).all()
    assert (
        as_matrix(rows.where(shared_entries(rows, as_rows(second))), 12) == first * (second != 0)
    ).all()


@seeds
def test_a_tally_keeps_true_counts_of_the_leading_tags(seed):
    random = np.random.default_rng(seed)
    things, labels = (
        random.random((20, 200)) < 0.3,
        random.random((200, 30)) < random.random(30) / 3,
    )
    counts = things.astype(int) @ labels
    kept = as_matrix(tallied(no_tally(), as_rows(things), as_rows(labels), 30, 8).tags, 30)
    assert ((kept > 0).sum(axis=1) == 8).all() and (kept == counts)[kept > 0].all()
    lowest_kept = np.where(kept > 0, kept, np.inf).min(axis=1)
    assert (np.where(kept > 0, 0, counts).max(axis=1) <= lowest_kept * 1.125).all()


@seeds
def test_margins_equal_a_matrix_product_for_rare_and_common_features(seed):
    random = np.random.default_rng(seed)
    weights = sparse_matrix(random, (40, 300), random.random((40, 1)) ** 2)
    vectors, bias = post_vectors(random, (25, 40)), random.normal(size=300).astype(np.float32)
    wanted, scorer = (
        random.random((25, 300)) < 0.1,
        scorer_of(linear.Linear(as_rows(weights), bias)),
    )
    assert 0 < len(scorer.index) < 40
    expected = (vectors @ weights + bias)[wanted]
    assert margins(as_vectors(vectors), as_rows(wanted), scorer) == pytest.approx(
        expected, abs=1e-4
    )


@seeds
def test_the_solver_agrees_with_liblinear(seed):
    random = np.random.default_rng(seed)
    vectors = post_vectors(random, (400, 15))
    right = vectors @ random.normal(size=15) + random.normal(size=400) / 3 > 0.3
    examples = linear.examples_of(as_rows(np.ones((400, 1))), as_rows(right[:, None]))
    problem, start = (
        linear.pose(as_vectors(vectors), examples, 1),
        linear.Linear(no_rows(15), np.zeros(1, np.float32)),
    )
    ours = linear.solve(problem, np.ones(400, bool), start, 30, seed)
    theirs = LinearSVC(C=0.25, class_weight={1: 4 / 3}, intercept_scaling=0.1**0.5).fit(
        vectors, right
    )
    assert as_matrix(ours.weights, 1)[:, 0] == pytest.approx(theirs.coef_[0], abs=0.06)


def test_the_ranker_recovers_known_probabilities():
    random = np.random.default_rng(0)
    signals = random.random((30_000, 16)).astype(np.float32)
    chances = 1 / (1 + np.exp(2 - 3 * signals[:, 0] - 4 * np.abs(signals[:, 1] - signals[:, 2])))
    ranker = fit_ranker(signals, random.random(30_000) < chances, 0)
    assert np.abs(ranker.probability(signals) - chances).mean() < 0.03


@seeds
def test_ndcg_equals_scikit_learns(seed):
    random = np.random.default_rng(seed)
    scores, truth = random.random((30, 9)), random.random((30, 9)) < 0.3
    truth[:, 0] = True
    ranked = pl.Series(np.argsort(-scores).tolist())
    measures = ranking_measures(ranked, pl.Series([np.flatnonzero(row).tolist() for row in truth]))
    assert measures["nDCG@5"] == pytest.approx(ndcg_score(truth, scores, k=5))
