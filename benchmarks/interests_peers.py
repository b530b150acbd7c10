"""What a user would otherwise run: one-vs-rest on TF-IDF, and on NetMF."""

import joblib
import numpy as np
import polars as pl
from common import THREADS
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from tagfolk.learning.graphs import member_graph, rows_of


def one_vs_rest(features, community, given, strength):
    """Every member's score for each label."""
    classifier = OneVsRestClassifier(
        LogisticRegression(C=strength, solver="liblinear"), n_jobs=THREADS
    )
    with joblib.parallel_config(backend="threading"):
        classifier.fit(features[rows_of(given.users, community.members)], given.truth)
    return classifier.predict_proba(features)


def tfidf_one_vs_rest(community, given):
    titles = community.posts.group_by(user="author").agg(pl.col("title").str.join(" "))
    texts = community.members.to_frame().join(titles, on="user", how="left", maintain_order="left")
    vectoriser = TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")
    # Left unsorted, the matrix would be sorted in place by two threads at once.
    features = vectoriser.fit_transform(texts["title"].fill_null("")).sorted_indices()
    return one_vs_rest(features, community, given, 10)


def netmf_one_vs_rest(community, given, window=10, rank=256, size=128):
    """NetMF for large windows (Qiu et al. 2018), in single precision and with a randomised SVD."""
    graph = member_graph(community.events, community.members)
    degree = graph.sum(axis=1)
    damping = sparse.diags_array(degree**-0.5)
    values, vectors = eigsh(damping @ graph @ damping, rank, which="LA")
    walk = np.maximum(sum(values**step for step in range(1, window + 1)) / window, 0)
    factor = damping @ vectors * np.sqrt(walk * degree.sum())
    matrix = factor @ factor.T
    np.log(np.maximum(matrix, 1, out=matrix), out=matrix)
    left, singular, _ = randomized_svd(matrix, size, n_iter=2, random_state=0)
    return one_vs_rest(normalize(left * np.sqrt(singular)), community, given, 10)
