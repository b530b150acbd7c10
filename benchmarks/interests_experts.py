"""Experts as a prediction: is the real answerer of a later question among the ten proposed?"""

from datetime import timedelta

import numpy as np
import polars as pl
from common import DATA, THREADS

import tagfolk
from tagfolk.interests import MemberIndex, experts

SOURCES = {"beer": "dumps/beer.stackexchange.com.7z", "travel_early": "communities/travel_early"}
# Each cut-off is followed by a tenth of the questions. 0.4, 0.5 and 0.6 chose the constants.
TEST = (0.7, 0.8, 0.9)


def most_active(answers, asker):
    counts = answers.filter(pl.col("author").ne_missing(asker))["author"].value_counts()
    return counts.sort("count", "author", descending=True)["author"].head(10)


def periods(community, shares):
    """Each cut-off, and the questions after it with the members who answered them."""
    posts = community.posts
    questions = posts.filter(pl.col("parent").is_null()).sort("created")
    answerers = posts.drop_nulls(["parent", "author"]).group_by(id="parent").agg(answerers="author")
    for share in shares:
        later = questions.slice(round(share * questions.height), round(questions.height / 10))
        yield later["created"][0], later.join(answerers, on="id", maintain_order="left")


def found_by_method(past, questions):
    """For each method, whether each real answerer was proposed. Newcomers count as misses."""
    index = MemberIndex(tagfolk.InterestModel().member_topics(past))
    p_active = tagfolk.GrowthModel(n_jobs=THREADS).fit(past).predict(past)["p_active"].to_numpy()
    tagger = tagfolk.Tagger(n_jobs=THREADS).fit(past)
    suggested = tagger.predict(questions.select("title", "body"), top=5)
    answers = past.outline.drop_nulls(["parent", "author"])
    recent = answers.filter(pl.col("created") >= past.now - timedelta(days=90))
    found = {}
    for question, guess in zip(questions.to_dicts(), suggested.to_dicts(), strict=True):
        asker = question["author"]
        by_text = dict(zip(guess["tags"], guess["scores"], strict=True))
        options = {"p_active": p_active, "exclude": [asker] if asker else []}
        proposed = {
            "most active": most_active(answers, asker),
            "most active in 90 days": most_active(recent, asker),
            "experts by tags": experts(index, question["tags"], **options)["user"],
            "experts by text": experts(index, by_text, anyone=True, **options)["user"],
        }
        real = sorted(set(question["answerers"]) - {asker})
        for method, users in proposed.items():
            found.setdefault(method, []).extend(user in users for user in real)
    return found


def expert_rows(shares=TEST):
    for name, source in SOURCES.items():
        community = tagfolk.read(DATA / source)
        parts = [
            found_by_method(community.before(cut_off), questions)
            for cut_off, questions in periods(community, shares)
        ]
        found = {method: np.concatenate([part[method] for part in parts]) for method in parts[0]}
        rates = {method: float(hits.mean()) for method, hits in found.items()}
        yield {"set": name, "answers": len(found["most active"]), **rates}
