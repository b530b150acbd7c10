from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tagfolk import Community, GrowthModel

START = datetime(2020, 1, 1, tzinfo=UTC)


def events_of(rows):
    """Events from (user, kind, day) or (user, kind, day, other) rows."""
    return pl.DataFrame(
        [
            (user, kind, START + timedelta(days=float(day)), next(iter(other), None))
            for user, kind, day, *other in rows
        ],
        schema={"user": str, "kind": str, "time": pl.Datetime("us", "UTC"), "other": str},
        orient="row",
    )


def simulate(members=600, days=1000, seed=0, yearly_change=1.0):
    """Members who arrive, answer at their own rate until they leave, and get votes."""
    random, rows = np.random.default_rng(seed), []
    for member in range(members):
        arrival, stay = random.uniform(0, days), random.exponential(300)
        rate = random.lognormal(-3, 1)
        rows.append((f"u{member}", "post", arrival))
        times = arrival + random.uniform(0, stay, random.poisson(rate * stay))
        for day in times[times < days]:
            # Thinning: a site that changes keeps more of its late answers, or of its early ones.
            keep = yearly_change ** ((day - days * (yearly_change > 1)) / 365)
            if random.random() < keep:
                rows.append((f"u{member}", "answer", day, f"u{random.integers(members)}"))
                if random.random() < 0.3:
                    rows.append((None, "vote_up", np.floor(day), f"u{member}"))
    return events_of(rows)


@pytest.fixture(scope="session", name="events_of")
def events_of_fixture():
    return events_of


@pytest.fixture(scope="session", name="simulate")
def simulate_fixture():
    return simulate


@pytest.fixture(scope="session")
def site():
    return Community(events=simulate())


@pytest.fixture(scope="session")
def model(site):
    return GrowthModel(horizon=180).fit(site)
