"""Faults reported against similar software, on the built-in extractor."""

import os
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tagfolk
from tagfolk import KeyphraseExtractor, UsageError
from tagfolk.keyphrases.keys import phrase_keys
from tagfolk.keyphrases.lexicon import read_lexicon


def phrases(text, top=50, **settings):
    return KeyphraseExtractor(**settings).predict([text], top=top)["keyphrases"][0].to_list()


def test_chinese_leaves_no_cache_in_the_temporary_folder(tmp_path):
    code = "import tagfolk; print(len(tagfolk.KeyphraseExtractor().predict(['你好世界'])))"
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert (done.stdout.strip(), done.stderr, list(tmp_path.iterdir())) == (b"1", b"", [])


@pytest.mark.parametrize("text", ["", "的了吗", "the of and", "12 3.5 !!!"])
def test_nothing_to_rank(text):
    assert phrases(text) == []


def test_fewer_phrases_than_asked_for():
    assert phrases("sourdough starter") == ["sourdough starter"]


def test_chinese_is_segmented():
    found = phrases("我想用Python训练推荐系统")
    assert {"Python", "推荐系统"} <= set(found)
    assert not any("想用" in phrase for phrase in found)


def test_terms_with_symbols_and_spaces_stay_whole():
    found = phrases("R&D团队用C++和Visual Studio测试USB-C")
    assert {"C++", "USB-C", "Visual Studio"} <= set(found)
    assert any("R&D" in phrase for phrase in found)


def test_phrases_do_not_cross_stop_words_or_punctuation():
    found = phrases("the oven that I bought -- bread burns!!!")
    assert "oven" in found
    assert set(found) <= {"oven", "bought", "bread", "burns", "bread burns"}


def test_near_repeats_are_one_entry():
    assert phrases("Solar panel, solar panels, SOLAR PANEL.") == ["Solar panel"]


def test_a_post_does_not_depend_on_its_batch():
    others = [f"tyre pressure gauge {number}, 推荐系统 and a flat battery" for number in range(63)]
    alone = KeyphraseExtractor().predict(["fix a flat tyre"]).drop("id")
    among = KeyphraseExtractor().predict([*others[:30], "fix a flat tyre", *others[30:]])
    assert among.drop("id")[30].equals(alone)


def test_exclude_takes_words_and_whole_phrases():
    text = "Solar panels feed the heat pump. A control panel shows the charge."
    assert "价格" in phrases("价格很高")
    assert phrases("价格很高", exclude="价格") == []
    assert not any("panel" in phrase for phrase in phrases(text, exclude=["Panel"]))
    found = phrases(text, exclude=["solar panel"])
    assert any("control panel" in phrase for phrase in found)
    assert "Solar panels" not in found


def test_options_take_effect_or_are_refused():
    assert len(phrases("heat pump, solar panel", top=1)) == 1
    assert len(phrases("heat pump, solar panel", top=10**12)) == 2
    for options in ({"top": 0}, {"exclude": ["!"]}, {"features": ["semantic"]}):
        with pytest.raises(UsageError):
            phrases("heat pump", **options)


def test_nothing_comes_from_markup_links_or_logs():
    found = phrases(
        '<p class="lead">The volume rendering crashes, see https://example.org/secret-page</p>\n'
        "[DEBUG][Qt] 12.03.2021 10:15:02 [vtkMapper] (render.cxx:88) - Shader failed\n"
        "<pre>zebra = giraffe()</pre>"
    )
    assert found
    assert set(" ".join(found).split()) <= {"volume", "rendering", "crashes", "see"}


def test_a_long_text_is_read_to_the_end():
    assert "heat pump" in phrases("It is what it is. " * 50_000 + "The heat pump.")


@given(
    st.lists(st.sampled_from([*"ab é.,-'\n<>/的😀", "heat", " of ", "推荐系统", "高速铁路", "C++"]))
)
def test_offsets_point_at_the_phrase(pieces):
    post = {"title": "".join(pieces[:4]), "body": "".join(pieces[4:])}
    row = KeyphraseExtractor().predict([post], explain=True).row(0, named=True)
    assert [post[at["field"]][at["start"] : at["end"]] for at in row["offsets"]] == row[
        "keyphrases"
    ]
    assert len(row["reasons"]) == len(row["keyphrases"])
    assert row["scores"] == sorted(row["scores"], reverse=True)


def test_an_unfitted_extractor_can_be_saved(tmp_path):
    KeyphraseExtractor(exclude=["pump"]).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 3e6
    found = tagfolk.load(tmp_path / "model").predict(["solar panel, pump"])
    assert found["keyphrases"].to_list() == [["solar panel"]]


@pytest.mark.parametrize(
    "text",
    [
        "Hi Zoltan Varga,\nthe mesh export fails.",
        '<p><a class="mention">@zoltan</a> the mesh export fails.</p>',
        "The mesh export fails.\n\nRegards,\nZoltan",
    ],
)
def test_a_member_who_is_addressed_is_no_keyphrase(text):
    found = " ".join(phrases(text)).lower()
    assert "mesh export" in found and "zoltan" not in found and "varga" not in found


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("@Autowired injects. Put @Autowired on it, so @Autowired wins.", "Autowired"),
        ("Why does @Transactional not roll back?", "Transactional"),
        ("Hi, powdery mildew. What should I spray?", "powdery mildew"),
    ],
)
def test_a_subject_that_looks_like_a_name_is_kept(text, subject):
    assert subject in phrases(text)


@pytest.mark.parametrize("form", ["{}\t12", "{},12", "{} 12 n", " {} \r\n"])
def test_a_lexicon_is_read_however_it_gives_counts(form, tmp_path):
    terms = ["推荐系统", "Windows 10", "decision tree"]
    (tmp_path / "terms.txt").write_text("\n".join(map(form.format, terms)), encoding="utf-8")
    assert sorted(read_lexicon(tmp_path / "terms.txt").keys) == sorted(
        phrase_keys(pl.Series(terms))
    )
