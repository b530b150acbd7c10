import shutil
from dataclasses import replace

import polars as pl
import pytest
from lxml import html

import tagfolk
from tagfolk.report import render

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def example(example_profile):
    return tagfolk.Profile.open(example_profile)


def with_texts(profile, text):
    """The profile with `text` for every name, title, tag, phrase and reason."""

    def replaced(table):
        strings = pl.selectors.string() - pl.selectors.by_name("user", "id", require_all=False)
        lists = pl.col(pl.List(pl.String)).list.eval(pl.element() + text)
        return table.with_columns(strings + text, lists)

    source = profile.community
    return replace(
        profile,
        community=tagfolk.Community(source.posts, source.events, names=replaced(source.names)),
        members=replaced(profile.members),
        summary={**profile.summary, "title": text[:100]},
        findings={name: replaced(table) for name, table in profile.findings.items()},
    )


def test_the_report_has_every_part_and_needs_no_other_file(example):
    page = html.fromstring(render(example))
    text = page.text_content()
    for name in ("at_risk", "rising", "newcomers"):
        assert example.with_names(example.findings[name])["name"][0] in text
    assert example.findings["missing_tags"]["title"][0] in text
    assert len(page.find_class("verdict")) == 4
    assert len(page.find_class("plot")) == 4
    links = {link for _, _, link, _ in page.iterlinks()} - {"data:,"}
    assert links <= {f"#{name}" for name in page.xpath("//@id")}


def test_users_text_stays_text(example):
    page = html.fromstring(render(with_texts(example, f'"{SCRIPT}')))
    assert not page.xpath("//script")
    assert SCRIPT in page.get_element_by_id("missing").text_content()


def test_long_texts_do_not_swell_the_report(example):
    assert len(render(with_texts(example, "x" * 20_000))) < 1_000_000


def test_one_of_a_kind_is_singular():
    page = html.fromstring(render(tagfolk.profile([{"title": "Pruning roses", "author": "a"}])))
    assert [stat.text_content() for stat in page.find_class("stat")] == ["1member", "1thread"]


def test_a_skipped_job_shows_its_reason():
    profile = tagfolk.profile(["Pruning climbing roses"])
    text = html.fromstring(render(profile)).text_content()
    assert profile.summary["jobs"]["growth"]["reason"][1:] in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_nothing_overflows_in_a_browser(example):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        for profile in (example, with_texts(example, "unbroken" * 20)):
            page.set_content(render(profile))
            for width in (340, 860, 1300):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()
