import polars as pl
import pytest

import tagfolk
from tagfolk import Community, InputError
from tagfolk.interests import InterestModel
from tagfolk.interests.taxonomy import read_taxonomy


@pytest.fixture
def areas(forum):
    return {tag: craft for craft, tags in forum.crafts.items() for tag in tags}


def test_tags_roll_up_and_the_model_keeps_the_taxonomy(forum, tagged, areas, tmp_path):
    file = tmp_path / "areas.csv"
    file.write_text("child,parent\n" + "".join(f"{tag},{area}\n" for tag, area in areas.items()))
    InterestModel(taxonomy=file, n_jobs=1).fit(tagged).save(tmp_path / "model")
    file.unlink()
    result = tagfolk.load(tmp_path / "model").predict(tagged)
    assert set(result["interests"].explode()) == set(forum.crafts)
    assert forum.share_right(result) > 0.95


def test_rolling_up_goes_to_every_top_and_keeps_unlisted_tags(tmp_path):
    file = tmp_path / "areas.tsv"
    file.write_text("\ufeffrye\tbread\nbread\t烘焙\n\nrye\tgrain\ngrain\t\n", encoding="utf-8")
    rolled = read_taxonomy(file).roll_up(pl.DataFrame({"topic": ["rye", "bread", "tea"]}))
    assert rolled["topic"].to_list() == ["grain", "烘焙", "烘焙", "tea"]


def test_a_header_may_put_the_parent_first(tmp_path):
    (tmp_path / "areas.csv").write_text("Parent,Child\nbread,rye\n")
    assert read_taxonomy(tmp_path / "areas.csv").lineage.rows() == [("rye", "bread")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize(
    "text",
    [
        "黑麦面包,烘焙食品\n全麦面包,烘焙食品",
        "Our areas\r\n;\r\nChild;Parent;\r\n黑麦面包;烘焙食品;\r\n全麦面包;烘焙食品;\r\n",
        '"黑麦面包", "烘焙食品"\n\n"全麦面包", "烘焙食品"\n',
    ],
)
def test_a_file_as_spreadsheets_save_it_reads_the_same(tmp_path, text, encoding):
    (tmp_path / "areas.csv").write_bytes(text.encode(encoding))
    pairs = read_taxonomy(tmp_path / "areas.csv").lineage.rows()
    assert pairs == [("全麦面包", "烘焙食品"), ("黑麦面包", "烘焙食品")]


def test_a_header_picks_its_columns_out_of_a_wider_table(tmp_path):
    (tmp_path / "areas.csv").write_text("id,child,note,parent\n1,rye,dark,bread\n2,bread,,\n")
    assert read_taxonomy(tmp_path / "areas.csv").lineage.rows() == [("rye", "bread")]


def test_topics_match_the_sites_tags_in_any_case(forum, tagged, areas):
    typed = {tag.title(): area.upper() if tag == "dough" else area for tag, area in areas.items()}
    result = InterestModel(taxonomy=typed, n_jobs=1).fit(tagged).predict(tagged)
    assert set(result["interests"].explode()) == set(forum.crafts)


def test_kin_are_ancestors_descendants_and_siblings():
    taxonomy = read_taxonomy({"rye": "bread", "pita": "bread", "keel": "boats"})
    kinship = taxonomy.kinship(pl.Series(["rye", "pita", "bread", "keel"]))
    assert kinship.astype(int).tolist() == [[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 0], [0] * 4]


def test_a_label_seen_once_borrows_from_its_relatives(forum):
    """Each craft has a branch, and the only example of the branch of sailing is a baker."""
    given = dict(forum.labels(40).rows())
    for user, crafts in given.items():
        if int(user[1:]) % 8 < 3:
            crafts.append(f"branch{int(user[1:]) % 4}")
    given["m4"] = ["baking", "branch3"]
    taxonomy = {f"branch{number}": craft for number, craft in enumerate(forum.crafts)}
    community = Community(forum.posts().drop("tags"))

    def chance_among_sailors(model):
        result = model.fit(community, given).predict(community, top=8)
        rows = result.explode("interests", "scores").filter(interests="branch3")
        return rows.filter(pl.col("user").str.slice(1).cast(int) % 4 == 3)["scores"].mean()

    alone = chance_among_sailors(InterestModel(n_jobs=1))
    assert chance_among_sailors(InterestModel(n_jobs=1, taxonomy=taxonomy)) > 1.1 * alone


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"", "no pair"),
        (b"a,b\nb,c\nc,a\n", "is a circle"),
        (b"a,b\nc\n", "line 2"),
        (b"a,b,c\n", "line 1"),
    ],
)
def test_a_bad_file_gives_one_line(tmp_path, content, message):
    file = tmp_path / "areas.csv"
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(InputError, match=f"areas.csv.*{message}"):
        read_taxonomy(file)
