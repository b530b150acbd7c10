"""Store today's formats, made from the example community: python tests/stored/make.py NAME"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import tagfolk
from tagfolk.storage.feedback import FeedbackStore, Suggestion, TaggedPost

HERE = Path(__file__).parent


def main(folder):
    folder.mkdir()
    community = tagfolk.read(HERE.parent.parent / "examples" / "community")
    profile = tagfolk.profile(community)
    profile.save(folder / "profile")

    store = FeedbackStore(folder / "profile" / "feedback.sqlite")
    store.add_examples([TaggedPost(None, "When do I pick quinces?", None, None, ["quince"])])
    post = TaggedPost("1", "番茄叶子发黄", None, "m005", ["tomatoes"])
    store.decide(Suggestion("profile", post, "pests", 0.7), accepted=True)

    # The two jobs that also learn from labels store another state then.
    given = profile.members.filter(pl.col("expected") > 0.5).head(60)
    labels = given.select("user", labels=pl.col("interests").list.head(2))
    labelled = community.with_labels(labels.with_columns(growth=np.tanh(given["expected"] / 20)))
    for model in (tagfolk.InterestModel(), tagfolk.GrowthModel()):
        model.fit(labelled).save(folder / f"labelled-{model.job}.tagfolk")

    (folder / "results").mkdir()
    for path in folder.rglob("*.tagfolk"):
        result = tagfolk.load(path).predict(community)
        result.head(100).write_parquet(folder / "results" / f"{path.stem}.parquet")


if __name__ == "__main__":
    main(HERE / sys.argv[1])
