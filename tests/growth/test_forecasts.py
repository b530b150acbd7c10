import json
import shutil
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from lxml import etree

import tagfolk
from tagfolk import Community, GrowthModel, InputError, NotEnoughDataError, UsageError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

COLUMNS = ["user", "p_active", "expected", "low", "high", "forecast", "growth"]


def by_user(result):
    return {row["user"]: row for row in result.to_dicts()}


def test_every_member_gets_a_consistent_row(site, model):
    result = model.predict(site)
    assert result.columns == COLUMNS
    assert result["user"].equals(site.members)
    assert np.isfinite(result.drop("user").to_numpy()).all()
    assert (result["low"] <= result["high"]).all()
    assert (result["expected"] >= result["p_active"] - 1e-9).all()
    assert result["growth"].is_between(0, 1).all()
    assert ((result["growth"] == 0) == (result["forecast"] == 0)).all()


def test_backtests_beat_the_baselines_with_honest_odds(site):
    found = GrowthModel(horizon=180).evaluate(site)
    assert len(found.tables["backtests"]) == 3
    assert found.score > max(found.baseline, found.metrics["last_period"])
    assert found.metrics["auc"] > found.metrics["last_period_auc"]
    assert abs(found.metrics["mean_p_active"] - found.metrics["active_rate"]) < 0.1
    assert found.metrics["coverage"] > 0.78
    json.dumps(found.to_dict(), allow_nan=False)


def test_results_repeat_on_any_threads_and_after_saving(simulate, tmp_path):
    events = simulate(3000)
    site, twin = Community(events=events), Community(events=events)
    model = GrowthModel(horizon=180, n_jobs=1).fit(site)
    assert model.model_.forecaster.trees
    GrowthModel(horizon=180, n_jobs=3).fit(twin).save(tmp_path / "model")
    assert tagfolk.load(tmp_path / "model").predict(twin).equals(model.predict(site))


def test_nothing_after_the_cut_off_matters(site, events_of):
    cut_off = site.now.date() - timedelta(days=200)
    later = pl.col("time").dt.date() >= cut_off
    added = events_of([("stranger", "accept", 950, "u1"), ("u2", "comment", 990, "u3")])
    futures = [
        site.events,
        site.events.filter(~later),
        pl.concat([site.events, added, added.with_columns(time=None)], how="diagonal_relaxed"),
        site.events.with_columns(user=pl.when(later).then(pl.lit("u5")).otherwise("user")),
    ]
    results = []
    for events in futures:
        past = Community(events=events).before(cut_off)
        results.append(GrowthModel().fit(past).predict(past, explain=True))
    assert all(result.equals(results[0]) for result in results)


def test_dump_day_fields_and_later_rows_do_not_matter(shared_data, tmp_path):
    original = shared_data / "dumps" / "ai.stackexchange.com"
    altered = shutil.copytree(original, tmp_path / "ai", copy_function=shutil.copyfile)
    for file in altered.glob("*.xml"):
        tree = etree.parse(file)
        for number, row in enumerate(tree.findall("row")):
            for name in ("Score", "Reputation", "ViewCount", "AnswerCount", "UpVotes", "Views"):
                if name in row.attrib:
                    row.set(name, str(number))
            if row.get("CreationDate", "") >= "2017-01-15" and file.stem != "Users":
                if number % 2:
                    row.getparent().remove(row)
                elif "Body" in row.attrib:
                    row.set("Body", "<p>rewritten</p>")
        tree.write(file, encoding="utf-8")
    pasts = [tagfolk.read(source).before("2017-01-15") for source in (original, altered)]
    first, second = (GrowthModel().fit(past).predict(past) for past in pasts)
    assert first.equals(second)


def test_a_backtest_is_what_a_model_of_that_day_would_have_scored(site):
    found = GrowthModel(horizon=180).evaluate(site)
    then = GrowthModel(horizon=180).fit(site.before(found.metrics["cut_off"]))
    again = then.evaluate(site)
    assert [row["cut_off"] for row in again.tables["backtests"]] == [found.metrics["cut_off"]]
    assert again.metrics == pytest.approx(found.metrics)


def test_a_model_is_never_scored_on_a_period_that_it_learned(site, model):
    held_out = GrowthModel(horizon=180).evaluate(site)
    assert model.evaluate(site) == held_out
    assert GrowthModel(horizon=180).evaluate(site, test=site) == held_out


@pytest.mark.parametrize("yearly_change", [0.5, 2.0])
def test_the_total_follows_a_site_that_shrinks_or_grows(simulate, yearly_change):
    site = Community(events=simulate(1500, 1200, yearly_change=yearly_change))
    found = GrowthModel(horizon=180).evaluate(site)
    total = found.tables["totals"][0]
    assert total["held"]
    assert total["expected"] == pytest.approx(total["actual"], rel=0.3)
    assert abs(found.metrics["mean_p_active"] - found.metrics["active_rate"]) < 0.07


@pytest.mark.parametrize("among_others", [False, True])
def test_extreme_members_get_finite_and_sensible_forecasts(site, events_of, among_others):
    rows = [("once", "post", -95), *(("weekly", "post", day) for day in range(5, 1000, 7))]
    rows += [("tireless", "answer", day) for day in np.linspace(0, 999.9, 20_000)]
    others = site.events if among_others else site.events.clear()
    community = Community(events=pl.concat([others, events_of(rows)], how="diagonal"))
    result = GrowthModel().fit(community).predict(community)
    values = result.drop("user").to_numpy()
    assert np.isfinite(values).all() and (values >= 0).all()
    members = by_user(result)
    assert members["once"]["p_active"] < 0.15 and members["weekly"]["p_active"] > 0.8
    assert 2_000 < members["tireless"]["expected"] < 20_000


def test_one_day_of_single_posts_falls_back_and_says_so(events_of, caplog):
    community = Community(events=events_of([(f"u{n}", "post", 0) for n in range(30)]))
    result = GrowthModel().fit(community).predict(community)
    assert "simple baseline" in caplog.text
    assert result.height == 30 and result["p_active"].is_between(0.05, 0.6).all()
    with pytest.raises(NotEnoughDataError, match="cannot be tested"):
        GrowthModel().evaluate(community)


def test_a_short_history_shortens_only_the_default_horizon(shared_data, caplog):
    community = tagfolk.read(shared_data / "dumps" / "ai.stackexchange.com")
    assert GrowthModel().fit(community).horizon_ == 90
    assert "the horizon is 90 days" in caplog.text
    assert GrowthModel(horizon=365).fit(community).horizon_ == 365


def test_counts_are_in_the_sites_own_weights(site, model):
    tenfold = GrowthModel(horizon=180, count={"post": 10, "answer": 10}).fit(site).predict(site)
    assert np.allclose(tenfold["forecast"], 10 * model.predict(site)["forecast"])
    posts_only = GrowthModel(horizon=180, count={"post": 1}).fit(site).predict(site)
    assert posts_only["expected"].sum() < model.predict(site)["expected"].sum() / 3


def test_reasons_tell_the_facts(model, events_of):
    rows = [("gone", "answer", day) for day in np.linspace(540.5, 905.5, 145)]
    rows += [("new", "post", day) for day in (990, 995, 1000)] + [(None, "vote_up", 999, "lurker")]
    members = by_user(model.predict(Community(events=events_of(rows)), explain=True))
    assert members["gone"]["reasons"][0] == "no answers for 94 days, after 12 a month"
    assert members["new"]["reasons"][0] == "new, with 3 posts since starting 10 days ago"
    assert members["lurker"]["reasons"] == [
        "has not contributed yet",
        "received 1 upvote in the last 45 days",
    ]


def test_the_outlook_finds_planted_members(site, model, events_of):
    rows = [("rising", "answer", day) for day in [500, 930, *np.linspace(960, 999, 80)]]
    rows += [("fading", "answer", day) for day in np.linspace(700, 900, 300)]
    rows += [("newcomer", "answer", day) for day in np.linspace(980, 999, 60)]
    outlook = model.outlook(
        Community(events=pl.concat([site.events, events_of(rows)], how="diagonal")), top=3
    )
    assert "rising" in outlook.rising["user"]
    assert "fading" in outlook.at_risk["user"]
    assert "newcomer" in outlook.newcomers["user"]
    assert outlook.total["low"] < outlook.total["expected"] < outlook.total["high"]


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"horizon": 0}, UsageError, "horizon"),
        ({"count": {"anwser": 1}}, UsageError, "choose from answer, post"),
        ({"count": {"answer": -1}}, UsageError, "weight"),
        ({"count": {"answer": float("nan")}}, UsageError, "weight"),
        ({"points": "reddit"}, UsageError, "csdn, stackexchange"),
        ({"points": __file__}, InputError, "not points rules"),
    ],
)
def test_bad_settings_are_refused(site, settings, error, words):
    with pytest.raises(error, match=words):
        GrowthModel(**settings).fit(site)


def test_data_without_dates_is_refused():
    with pytest.raises(NotEnoughDataError, match="date"):
        GrowthModel().fit(["a post with no author or date"])


@pytest.mark.parametrize(("day", "date"), [(20_000, "2074-10-04"), (1200, "2023-04-15")])
def test_a_stray_late_date_is_refused_by_name(simulate, model, events_of, day, date):
    events = simulate(members=100)
    mistyped = Community(events=pl.concat([events, events_of([("u1", "comment", day)])]))
    with pytest.raises(InputError, match=f"'comment', user 'u1' is dated {date}.*--as-of"):
        model.predict(mistyped)
    clean = model.predict(Community(events=events).before("2022-10-01"))
    assert model.predict(mistyped.before("2022-10-01")).equals(clean)


def test_a_site_that_woke_up_again_is_no_mistake(simulate, model, events_of):
    revival = events_of([("u1", "answer", 2000 + day) for day in range(15)])
    result = model.predict(Community(events=pl.concat([simulate(members=100), revival])))
    assert result.sort("expected")["user"][-1] == "u1"


def test_an_export_without_what_the_model_counts_is_refused(model, events_of):
    with pytest.raises(NotEnoughDataError, match="counts each answer or post"):
        model.predict(Community(events=events_of([("u1", "purchase", 5)])))
    assert model.predict(Community(events=events_of([("u1", "join", 5)]))).height == 1


def test_predicting_a_period_already_learned_is_pointed_out(site, model, caplog):
    model.predict(site.before("2022-10-01"))
    assert not caplog.text
    model.predict(site.before("2021-01-01"))
    assert "hindsight" in caplog.text


def test_a_placeholder_date_does_not_lengthen_the_history(simulate, events_of):
    placeholder = events_of([("u1", "post", -18_262)])
    events = pl.concat([placeholder, simulate(members=50, days=300)])
    assert GrowthModel().fit(Community(events=events)).horizon_ == 90
