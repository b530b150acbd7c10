import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagfolk.text import analyse
from tagfolk.text.tokens import CODE, GAP_HYPHEN, GAP_SENTENCE, INLINE_CODE, LINK, PROSE, TITLE


def documents(*posts):
    return analyse(pl.DataFrame(posts, {"title": pl.String, "body": pl.String}, orient="row"))


def words(body, field=PROSE, title=None):
    found = documents((title, body))
    return [found.vocabulary.spellings[word] for word in found.word[found.field == field]]


@pytest.mark.parametrize(
    "term", ["c++", "C#", ".net", "node.js", "utf-8", "R&D", "USB-C", "ASP.NET", "don't", "café"]
)
def test_technical_terms_stay_whole(term):
    assert words(f"Use {term}, then ({term}).") == ["Use", term, "then", term]
    assert words(None, TITLE, title=f"{term}?") == [term]
    assert words(f"我用{term}开发")[-2] == term


@pytest.mark.parametrize(
    "body",
    [
        "<p>Call <code>run</code> now</p><pre><code>x = go(1)</code></pre><p>done</p>",
        "Call `run` now\n\n```python\nx = go(1)\n```\ndone",
        "Call `run` now\r\n\r\n~~~\r\nx = go(1)\r\n~~~\r\ndone",
        "Call `run` now\n\n    x = go(1)\n\ndone",
    ],
)
def test_html_and_markdown_give_the_same_fields(body):
    assert words(body) == ["Call", "now", "done"]
    assert words(body, INLINE_CODE) == ["run"]
    assert words(body, CODE) == ["x", "go", "1"]


def test_angle_brackets_that_are_not_markup_stay_text():
    assert words("vector<int> if a<b and c>d") == ["vector", "int", "if", "a", "b", "and", "c", "d"]
    assert words(None, TITLE, title="The <div> tag") == ["The", "div", "tag"]


def test_an_indented_paragraph_is_prose():
    assert words("Intro\n\n    This is (just) a paragraph.", CODE) == []


def test_addresses_are_not_prose():
    body = 'See https://a.example/x or [docs](/y/z), <a href="/w">here</a>, me@b.example'
    assert words(body) == ["See", "or", "docs", "here"]
    assert "z" in words(body, LINK)


def test_entities_are_read_as_their_characters():
    assert words("R&amp;D caf&eacute; &#x41;B &lt;p&gt; a&nbsp;b") == [
        "R&D",
        "café",
        "AB",
        "p",
        "a",
        "b",
    ]


def test_chinese_is_cut_into_words():
    assert words("我想用Python训练推荐系统")[-4:] == ["Python", "训练", "推荐", "系统"]


def test_other_scripts_need_no_set_up():
    assert words("Привет, мир") == ["Привет", "мир"]
    assert words("हिन्दी भाषा") == ["हिन्दी", "भाषा"]
    assert words("コーヒーをのむ") == ["コーヒー", "をのむ"]


def test_gaps_tell_hyphens_from_sentences():
    assert documents((None, "real-time. Next")).gap[1:].tolist() == [GAP_HYPHEN, GAP_SENTENCE]


def test_case_width_and_inflection_share_a_stem():
    found = documents((None, "Cookies cookie ＣＯＯＫＩＥＳ biscuit the"))
    assert len(set(found.vocabulary.stem_hash[found.word[:3]])) == 1
    assert len(set(found.vocabulary.stem_hash[found.word])) == 3
    assert found.vocabulary.is_stop[found.word].tolist() == [False] * 4 + [True]


PIECES = st.sampled_from(
    [*"<>&;#`~.-_+'\n ()[]@:/=\"", "<p>", "</code>", "<pre>", "```", "&amp;", "&#10;", "&#x4e2d;",
     "&#xD800;", "&lt", "http://", "net", "Ab", "7", "推荐", "系统", "ก", "é", "😀", "𠀀", "\x00"]
)  # fmt: skip
TEXTS = st.none() | st.text() | st.lists(PIECES, max_size=40).map("".join)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=6))
def test_tokens_are_real_spans_and_ignore_their_neighbours(posts):
    batch = documents(*posts)
    assert (batch.begin < batch.end).all() and (batch.end[:-1] <= batch.begin[1:]).all()
    assert len(batch.vocabulary.words) == len(batch.vocabulary)
    for number, post in enumerate(posts):
        alone, tokens = documents(post), slice(*batch.starts[number : number + 2])
        spans = [alone.span(token, token) for token in range(len(alone.word))]
        assert spans == [batch.vocabulary.spellings[word] for word in batch.word[tokens]]
        assert (alone.field == batch.field[tokens]).all() and (alone.gap == batch.gap[tokens]).all()
        stems = batch.vocabulary.stem_hash[batch.word[tokens]]
        assert (alone.vocabulary.stem_hash[alone.word] == stems).all()
