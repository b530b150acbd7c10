import numpy as np
import polars as pl
import pytest

from tagfolk import Tagger

TOPICS = {
    "tea": "steep leaves kettle oolong teapot",
    "coffee": "espresso grinder roast beans crema",
    "bread": "dough yeast knead crust loaf",
    "sql-server": "query index table join transaction",
    "c++": "template pointer vector compiler header",
    "机器学习": "模型 训练 特征 梯度 样本",
}
FILLER = "good time make need help question today small large first".split()  # noqa: SIM905


@pytest.fixture(scope="session")
def posts():
    """Posts on one or two topics; each author keeps to a first topic."""
    random, names, rows = np.random.default_rng(0), list(TOPICS), []
    for number in range(600):
        tags = random.choice(names, random.integers(1, 3), replace=False).tolist()
        words = [word for tag in tags for word in TOPICS[tag].split()] + FILLER
        rows.append(
            {
                "id": str(number),
                "author": f"fan of {tags[0]}",
                "title": " ".join(random.choice(words, 4)),
                "body": "<p>" + " ".join(random.choice(words, 10)) + "</p>",
                "tags": tags,
            }
        )
    return pl.DataFrame(rows)


@pytest.fixture(scope="session")
def tagger(posts):
    return Tagger().fit(posts[:500])
