import polars as pl
import pytest

from tagfolk import Community
from tagfolk.tags.scoring import f1_by_post
from tagfolk.tags.synonyms import likely_synonyms
from tagfolk.tags.upkeep import coverage_curve, tag_trends

ROW = pl.int_range(pl.len())


def test_coverage_is_the_f1_of_a_perfect_tagger(posts):
    commonest = (
        posts["tags"].explode().value_counts().sort("count", "tags", descending=[True, False])
    )
    for size, best in coverage_curve(Community(posts)).rows():
        kept = posts["tags"].list.set_intersection(commonest["tags"][:size].to_list())
        assert best == pytest.approx(f1_by_post(kept, posts["tags"]).mean())


def test_synonyms_are_found_by_abbreviation_spelling_and_use(posts):
    usual = pl.col("tags").list.eval(pl.element().replace({"c++": "javascript"}))
    other = pl.col("tags").list.eval(
        pl.element().replace({"c++": "js", "tea": "teas", "bread": "baking"})
    )
    renamed = posts.with_columns(tags=pl.when(ROW % 4 == 0).then(other).otherwise(usual))
    pairs = set(likely_synonyms(Community(renamed)).select("tag", "synonym").rows())
    assert pairs == {("javascript", "js"), ("tea", "teas"), ("bread", "baking")}


def test_trends_show_only_real_changes(posts):
    dated = posts.with_columns(
        created=pl.datetime(2020, 1, 1) + pl.duration(days=ROW),
        tags=pl.when(ROW >= 450)
        .then(pl.col("tags").list.eval(pl.element().replace("tea", "mate")))
        .otherwise("tags"),
    )
    assert tag_trends(Community(dated))["tag"].to_list() == ["mate", "tea"]
