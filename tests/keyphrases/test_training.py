from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.spatial import distance

import tagfolk
from tagfolk import Community, InputError, KeyphraseExtractor, NotEnoughDataError, UsageError
from tagfolk.keyphrases import rising_phrases, semantic, tag_candidates
from tagfolk.keyphrases.builtin import BUILTIN_FILE
from tagfolk.keyphrases.evaluation import agreement
from tagfolk.keyphrases.labels import FOUND, remember
from tagfolk.keyphrases.training import labelled_groups
from tagfolk.text.word_vectors import cooccurrence_vectors, word2vec

TOOLS = ["copper kettle", "oak barrel", "steel funnel", "glass flask", "mash paddle", "cork press"]


def posts(column="keyphrases", count=240):
    """The label is the tool that broke, which counts and position do not give away."""
    random, rows = np.random.default_rng(0), []
    for number in range(count):
        label, *others = random.permutation(TOOLS).tolist()
        lines = [f"Sadly, my {label} has broken.", *(f"A {tool} is here." for tool in others[:3])]
        body = " ".join(random.permutation(lines)) + f" Batch{number}."
        rows.append({"title": "Brew day", "body": body, column: [label]})
    return pl.DataFrame(rows)


@pytest.mark.parametrize("features", [None, "all"])
def test_it_learns_and_survives_saving(features, tmp_path):
    train, test = posts()[:200], posts()[200:]
    extractor = KeyphraseExtractor(features=features).fit(train)
    found = extractor.predict(test, top=1, explain=True)
    assert (found["keyphrases"] == test["keyphrases"]).mean() > 0.9
    extractor.save(tmp_path / "model")
    assert tagfolk.load(tmp_path / "model").predict(test, top=1, explain=True).equals(found)
    assert extractor.predict(["", "the"])["keyphrases"].to_list() == [[], []]


def test_threads_do_not_change_the_result():
    data = posts(count=1500)
    one, two = (KeyphraseExtractor(n_jobs=n).fit(data).predict(data) for n in (1, 2))
    assert one.equals(two)


@pytest.mark.parametrize(
    ("column", "labels", "measure"),
    [
        ("keyphrases", "keyphrases", "F1@5"),
        ("tags", "tags", "recall@5 of tags"),
        ("unused", "built-in", "F1 of title words"),
    ],
)
def test_labels_come_from_the_best_source(column, labels, measure):
    data = Community(posts(column))
    assert KeyphraseExtractor().fit(data).card_["data"]["labels"] == labels
    evaluation = KeyphraseExtractor().evaluate(data)
    assert (evaluation.measure, evaluation.tested) == (measure, 48)


def test_a_post_never_sees_its_own_labels():
    table = pl.DataFrame({"body": ["kettle, oak", "kettle"], "tags": [["kettle"], []]})
    [(found, _)] = taught = labelled_groups(Community(table), "tags")
    times = remember(taught).times(FOUND, found.key, found.fingerprints[found.post])
    assert times.tolist() == [0, 0, 1]


def test_bad_input_gets_one_clear_error(tmp_path):
    with pytest.raises(NotEnoughDataError):
        KeyphraseExtractor().evaluate(["just a body"] * 30)
    with pytest.raises(NotEnoughDataError):
        KeyphraseExtractor().fit(["", ""])
    with pytest.raises(UsageError, match="choose from"):
        KeyphraseExtractor(features="magic").fit(posts())
    with pytest.raises(InputError, match=r"absent\.txt"):
        KeyphraseExtractor(lexicon=tmp_path / "absent.txt").fit(posts())


def test_a_lexicon_raises_its_terms(tmp_path):
    (tmp_path / "terms.txt").write_text("oak barrels \t 12\n")
    scores = [
        KeyphraseExtractor(lexicon=lexicon).predict(["an oak barrel"])["scores"][0][0]
        for lexicon in ((), [tmp_path / "terms.txt"])
    ]
    assert scores[1] > scores[0]


def test_agreement_pools_counts_and_ignores_form():
    found = agreement(
        [["Solar-Panels", "c"], ["推荐 系统"]], [["solar panel", "c++"], ["推荐系统"]], 2
    )
    assert (found.hits, found.f1, found.precision) == (2, 4 / 6, 0.5)


def test_distances_agree_with_scipy():
    pair = np.random.default_rng(0).normal(size=(2, 1, 16))
    pair /= np.linalg.norm(pair, axis=2, keepdims=True)
    for name, value in semantic.distances(*pair).items():
        inputs = pair[:, 0] > 0 if name == "jaccard" else pair[:, 0]
        options = {"p": 3} if name == "minkowski" else {}
        assert value[0] == pytest.approx(getattr(distance, name)(*inputs, **options))


@pytest.mark.parametrize("learn", [word2vec, cooccurrence_vectors])
def test_word_vectors_bring_a_topic_together(learn):
    topic = np.repeat(np.arange(4000) % 4, 20)
    words = topic * 10 + np.random.default_rng(0).integers(0, 10, len(topic))
    vectors = learn(words, np.arange(0, len(words) + 1, 20), 40, 4)
    nearest = distance.cdist(vectors, vectors, "cosine").argsort(axis=1)[:, 1]
    assert (nearest // 10 == np.arange(40) // 10).all()


def test_rising_phrases_and_tag_candidates():
    days = [datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in range(40)]
    community = Community(pl.DataFrame({"created": days, "tags": [["pale-ale"]] * 40}))
    lists = [["Pale ales", "cork"]] * 32 + [["pale ale", "kveik"]] * 8
    phrases = pl.DataFrame({"id": community.outline["id"], "keyphrases": lists})
    assert rising_phrases(community, phrases)["phrase"].to_list() == ["kveik"]
    assert tag_candidates(community, phrases)["phrase"].to_list() == ["cork", "kveik"]
    assert rising_phrases(Community(pl.DataFrame({"body": ["a"] * 40})), phrases).is_empty()


def test_the_builtin_file_is_small():
    assert BUILTIN_FILE.stat().st_size <= 2_000_000


def test_it_beats_tf_idf_on_real_abstracts(shared_data):
    table = pl.read_parquet(shared_data / "keyphrases" / "inspec.parquet")
    evaluation = KeyphraseExtractor().evaluate(table.filter(split="train").head(300))
    assert evaluation.score > evaluation.baseline + 0.05
    assert evaluation.metrics["coverage"] > 0.9
