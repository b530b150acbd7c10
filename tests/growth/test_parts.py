import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import mean_pinball_loss, roc_auc_score

from tagfolk import Community
from tagfolk.growth.backtest import auc, pinball
from tagfolk.growth.bg_nbd import expected_repeats
from tagfolk.growth.distribution import likelihood_slope, smp_score, summarise
from tagfolk.growth.features import describe, streams_of
from tagfolk.growth.history import choose_scheme, history_of
from tagfolk.growth.links import describe_links, factorise, page_rank
from tagfolk.growth.reposts import describe_posts


def history(community, points=None):
    return history_of(community, choose_scheme(community, None, points))


def points_of(community, rules):
    read = history(community, rules)
    totals = read.totals(streams_of(read)["points"], -np.inf, np.inf)
    return dict(zip(read.members, totals, strict=True))


def draw(parameters, size=200_000):
    """Amounts by inverting the law's survival function, with a tail of 3."""
    random, (odds, scale, shape) = np.random.default_rng(0), parameters
    z = 3 * (random.random(size) ** (-1 / 3) - 1)
    amounts = 1 + np.floor(np.exp(scale) * z ** np.exp(-shape))
    return amounts * (random.random(size) < 1 / (1 + np.exp(-odds)))


@pytest.mark.parametrize("parameters", [(-1, 0, -0.2), (1, 2, 0), (4, 5, 0.7)])
def test_the_distribution_agrees_with_draws_from_it(parameters):
    amounts, row = draw(parameters), np.array([parameters], float)
    found = {name: values[0] for name, values in summarise(row).items()}
    assert found["expected"] == pytest.approx(amounts.mean(), rel=0.08)
    assert [found["low"], found["high"]] == pytest.approx(np.quantile(amounts, [0.1, 0.9]), 0.05)
    best = max(smp_score(guess, amounts) for guess in np.quantile(amounts, np.linspace(0, 1, 30)))
    assert smp_score(found["forecast"], amounts) > best - 0.002
    slope = likelihood_slope(row.repeat(len(amounts), axis=0), amounts)
    assert np.abs(slope.mean(axis=0)).max() < 0.03


def test_measures_agree_with_their_definitions():
    random = np.random.default_rng(0)
    low, high, truth = random.poisson(2, (3, 300))
    assert auc(low, truth > 1) == pytest.approx(roc_auc_score(truth > 1, low))
    losses = mean_pinball_loss(truth, low, alpha=0.1), mean_pinball_loss(truth, high, alpha=0.9)
    assert pinball(low, high, truth) == pytest.approx(np.mean(losses))
    assert smp_score(np.array([0, 0, 1, 4]), np.array([0, 3, 2, 4])) == 2.5 / 4


def test_bg_nbd_agrees_with_its_closed_form():
    from scipy.special import hyp2f1

    (r, alpha, a, b), (x, last, age, days) = (0.243, 4.414, 0.793, 2.426), (2, 30.43, 38.86, 39)
    series = hyp2f1(r + x, b + x, a + b + x - 1, days / (alpha + age + days))
    if_alive = (a + b + x - 1) / (a - 1) * (1 - (1 + days / (alpha + age)) ** -(r + x) * series)
    closed = if_alive / (1 + a / (b + x - 1) * ((alpha + age) / (alpha + last)) ** (r + x))
    found = expected_repeats(np.array([r, alpha, a, b]), *np.array([[x], [last], [age]]), days)
    assert found[0] == pytest.approx(closed, rel=0.01)


def test_features_match_a_plain_count(site):
    read = history(site)
    cut_off = read.start + 700
    features = describe(read, np.arange(len(read.members)), cut_off, 360)
    ages = read.events.filter(kind="answer").select("user", age=cut_off - pl.col("day"))
    for (member,), own in ages.filter(pl.col("age") > 0).group_by("user"):
        age = own["age"].to_numpy()
        found = {name: np.expm1(values[member]) for name, values in features.items()}
        assert found["counts:answer, quarter"] == pytest.approx((age <= 90).sum(), 1e-4)
        assert found["times:last answer made"] == pytest.approx(age.min(), 1e-4)
        decayed = 4 * (0.5 ** (age / 90)).sum()
        assert found["intensities:answer made, 0.250"] == pytest.approx(decayed, 0.01)


def test_planted_reposts_are_found_and_the_oldest_is_the_original():
    random = np.random.default_rng(0)
    originals = [[f"w{n}" for n in random.integers(5000, size=200)] for _ in range(200)]
    copies = [["reposted", "from", "a", "friend", *words[:-2]] for words in originals[:100]]
    chinese = "".join(chr(0x4E00 + n) for n in random.integers(3000, size=200))
    bodies = [*map(" ".join, copies), "转载：" + chinese, *map(" ".join, originals), chinese]
    bodies += ["Thanks, that works"] * 2
    days = np.arange(len(bodies), 0.0, -1)
    repost = describe_posts(Community(pl.DataFrame({"body": bodies})), days)["repost"]
    assert repost[:100].mean() >= 0.98 and repost[100]
    assert not repost[101:].any()


def test_stack_exchange_points_stop_at_the_daily_cap(events_of):
    rows = [(None, "vote_up", 1, "a")] * 25 + [(None, "vote_up", 2, "a"), ("b", "accept", 1, "a")]
    rows += [("b", "accept", 3, "b"), (None, "vote_down", 3, "b")]
    assert points_of(Community(events=events_of(rows)), "stackexchange") == {"a": 225, "b": 0}


def test_csdn_points_tell_originals_from_reposts(events_of):
    written = events_of([("a", "post", 0), ("b", "post", 1)])
    text = " ".join(f"word{n}" for n in range(50))
    posts = written.select(author="user", created="time", body=pl.lit(text))
    acts = [("b", "comment", 2, "a"), ("b", "vote_down", 2, "a")] + [(None, "browse", 3, "b")] * 300
    assert points_of(Community(posts, events_of(acts)), "csdn") == pytest.approx({"a": 10, "b": 5})


def test_factors_separate_groups_largest_first():
    blocks = sparse.csr_array(sparse.block_diag([np.ones((3, 4)), np.ones((8, 6))]), dtype="f4")
    assert factorise(blocks, 2, 50).argmax(axis=1).tolist() == [1] * 3 + [0] * 8


def test_page_rank_solves_its_equation():
    links = (np.random.default_rng(0).random((30, 30)) < 0.1).astype("f4")
    out = links.sum(axis=1, keepdims=True)
    moves = np.where(out > 0, links / np.maximum(out, 1), 1 / 30)
    exact = np.linalg.solve(np.eye(30) - 0.85 * moves.T, np.full(30, 0.15))
    assert page_rank(sparse.csr_array(links)) == pytest.approx(exact, rel=0.01)


def test_readers_of_different_posts_get_different_factors(events_of):
    acts = [(user, f"{user[0]}{n}") for user in ("a1", "a2", "a3", "b1", "b2") for n in range(4)]
    events = events_of([(user, "browse", day) for day, (user, _) in enumerate(acts)])
    read = history(Community(events=events.with_columns(post=pl.Series([p for _, p in acts]))))
    assert read.events["post"].n_unique() == 8
    found = describe_links(read, read.events, np.arange(5))
    leading = np.argmax([found[f"post factors:browse {i}"] for i in range(3)], axis=0)
    assert not set(leading[:3]) & set(leading[3:])
