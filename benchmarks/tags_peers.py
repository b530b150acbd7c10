"""One peer on one set, inside the peer's own environment. `tags.py` runs this.

Usage: tags_peers.py PEER POSTS.json REPEATS. Prints the times and each test post's ranked tags.
"""

import html
import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse as sparse
from common import THREADS, median_seconds

CODE = re.compile(r"<code>(.*?)</code>", re.S)
MARKUP = re.compile(r"<[^>]+>")
# A byte table is the fastest way to part words in Python, so peers lose little time here.
PUNCTUATION = bytes(b if b > 127 or chr(b).isalnum() or chr(b) in "+#_" else 32 for b in range(256))
TOP = 5


def fields(posts):
    """Title, prose and code as three lists of space-separated words."""

    def words(text):
        return text.lower().encode().translate(PUNCTUATION).decode()

    titles = [words(post["title"] or "") for post in posts]
    bodies = [post["body"] or "" for post in posts]
    if not any(bodies):
        return [titles, bodies, bodies]
    return [
        titles,
        [words(html.unescape(MARKUP.sub(" ", CODE.sub(" ", body)))) for body in bodies],
        [words(html.unescape(" ".join(CODE.findall(body)))) for body in bodies],
    ]


def label_matrix(posts, tags):
    number = {tag: index for index, tag in enumerate(tags)}
    cells = [(row, number[tag]) for row, post in enumerate(posts) for tag in post["tags"]]
    rows, columns = zip(*cells, strict=True)
    ones = np.ones(len(cells), np.float32)
    return sparse.csr_matrix((ones, (rows, columns)), (len(posts), len(tags)))


def used_fields(texts):
    return [index for index, field in enumerate(texts) if sum(map(bool, field)) > 20]


def joined(parts):
    from sklearn.preprocessing import normalize

    matrix = normalize(sparse.hstack(parts, format="csr", dtype=np.float32), copy=False)
    matrix.sort_indices()
    return matrix


def as_pairs(matrix):
    rows = matrix.tolil()
    return [list(zip(*row, strict=True)) for row in zip(rows.rows, rows.data, strict=True)]


class Pecos:
    """XR-Linear over PECOS's own C++ TF-IDF, with a PIFA label tree."""

    def fit(self, posts, tags):
        from pecos.utils.featurization.text.vectorizers import Tfidf
        from pecos.xmc import Indexer, LabelEmbeddingFactory
        from pecos.xmc.xlinear.model import XLinearModel

        texts = fields(posts)
        self.vectorisers = {
            index: Tfidf.train(
                texts[index],
                {"ngram_range": (1, 1 if index else 2), "min_df_cnt": 2, "threads": THREADS},
            )
            for index in used_fields(texts)
        }
        features, labels = self.vectorise(texts), label_matrix(posts, tags)
        embedding = LabelEmbeddingFactory.create(labels, features, method="pifa", threads=THREADS)
        tree = Indexer.gen(embedding, threads=THREADS)
        self.model = XLinearModel.train(features, labels, C=tree, threads=THREADS)

    def prepare(self, folder):
        self.model.save(folder)
        self.model = type(self.model).load(folder, is_predict_only=True)

    def vectorise(self, texts):
        return joined([v.predict(texts[i], threads=THREADS) for i, v in self.vectorisers.items()])

    def predict(self, posts):
        return self.model.predict(self.vectorise(fields(posts)), only_topk=TOP, threads=THREADS)

    def ranked(self, scores):
        return as_pairs(scores)


class SklearnFeatures:
    binary = False

    def fit_features(self, posts):
        from sklearn.feature_extraction.text import TfidfVectorizer

        texts = fields(posts)
        self.vectorisers = {
            index: TfidfVectorizer(
                token_pattern=r"\S+",
                ngram_range=(1, 1 if index else 2),
                min_df=2,
                sublinear_tf=True,
                binary=self.binary,
                use_idf=not self.binary,
            )
            for index in used_fields(texts)
        }
        return joined([v.fit_transform(texts[i]) for i, v in self.vectorisers.items()])

    def features(self, posts):
        texts = fields(posts)
        return joined([v.transform(texts[i]) for i, v in self.vectorisers.items()])


class Bonsai(SklearnFeatures):
    """Omikuji with Bonsai's shallow, unbalanced trees."""

    def fit(self, posts, tags):
        import omikuji

        features, labels = self.fit_features(posts), label_matrix(posts, tags)
        settings = omikuji.Model.default_hyper_param()
        settings.cluster_balanced, settings.cluster_k, settings.max_depth = False, 100, 3
        with tempfile.TemporaryDirectory() as folder:
            lines = [f"{len(posts)} {features.shape[1]} {len(tags)}"]
            for row, own in zip(as_pairs(features), labels.tolil().rows, strict=True):
                cells = (f"{index}:{value:.5f}" for index, value in row)
                lines.append(" ".join([",".join(map(str, own)), *cells]))
            path = Path(folder) / "train.txt"
            path.write_text("\n".join(lines) + "\n")
            self.model = omikuji.Model.train_on_data(str(path), settings, n_threads=THREADS)

    def predict(self, posts):
        return [self.model.predict(row, top_k=TOP) for row in as_pairs(self.features(posts))]


class FastText:
    """One-vs-all loss with word pairs, as in fastText's tagging tutorial."""

    def fit(self, posts, tags):
        import fasttext

        number = {tag: index for index, tag in enumerate(tags)}
        labels = (" ".join(f"__label__{number[tag]}" for tag in post["tags"]) for post in posts)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "train.txt"
            path.write_text("\n".join(map(" ".join, zip(labels, *fields(posts), strict=True))))
            settings = {"epoch": 25, "wordNgrams": 2, "bucket": 200_000, "dim": 50, "loss": "ova"}
            settings |= {"input": str(path), "thread": THREADS, "verbose": 0}
            try:
                self.model = fasttext.train_supervised(lr=0.5, **settings)
            except RuntimeError:  # The tutorial's rate diverges on some sets.
                self.model = fasttext.train_supervised(lr=0.1, **settings)

    def predict(self, posts):
        return self.model.predict(list(map(" ".join, zip(*fields(posts), strict=True))), k=TOP)

    def ranked(self, result):
        return [
            [(label.removeprefix("__label__"), score) for label, score in zip(*row, strict=True)]
            for row in zip(*result, strict=True)
        ]


class Paper(SklearnFeatures):
    """Newman and Guillory: binary features, hinge-loss SGD, the 350 commonest tags."""

    binary = True

    def fit(self, posts, tags):
        from sklearn.linear_model import SGDClassifier
        from sklearn.multiclass import OneVsRestClassifier

        features, labels = self.fit_features(posts), label_matrix(posts, tags)
        self.kept = np.argsort(-labels.getnnz(axis=0), kind="stable")[:350]
        learner = SGDClassifier(alpha=0.3 / len(posts), max_iter=10, tol=None, random_state=0)
        self.model = OneVsRestClassifier(learner, n_jobs=THREADS)
        self.model.fit(features, labels[:, self.kept].toarray())

    def predict(self, posts):
        scores = self.model.decision_function(self.features(posts))
        best = np.argsort(-scores, axis=1)[:, :TOP]
        return self.kept[best], np.take_along_axis(scores, best, axis=1)

    def ranked(self, result):
        return [zip(*row, strict=True) for row in zip(*result, strict=True)]


def main(name, path, repeats):
    peer = {"PECOS": Pecos, "Bonsai": Bonsai, "fastText": FastText, "paper": Paper}[name]()
    train, test = json.loads(Path(path).read_text())
    train = [post for post in train if post["tags"]]
    tags = sorted({tag for post in train for tag in post["tags"]})
    train_seconds, _ = median_seconds(lambda: peer.fit(train, tags), int(repeats))
    with tempfile.TemporaryDirectory() as folder:
        getattr(peer, "prepare", str)(folder)
        predict_seconds, result = median_seconds(lambda: peer.predict(test), int(repeats))
    rows = [
        sorted(((float(score), tags[int(index)]) for index, score in row), reverse=True)
        for row in getattr(peer, "ranked", list)(result)
    ]
    # `getrusage` would report the peak of the process that started this one.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20
    print(
        json.dumps({"train": train_seconds, "predict": predict_seconds, "GiB": peak, "rows": rows})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
