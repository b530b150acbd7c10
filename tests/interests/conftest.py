from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tagfolk import Community

CRAFTS = {
    "baking": ("rye", "yeast", "crust", "dough"),
    "cycling": ("chain", "gears", "brakes", "saddle"),
    "painting": ("canvas", "brush", "pigment", "varnish"),
    "sailing": ("keel", "rudder", "mast", "anchor"),
}


class Forum:
    """Member `m<n>` keeps to craft `n % 4` nine times in ten, and so do those who answer them."""

    crafts = CRAFTS

    def craft_of(self, user):
        return list(CRAFTS)[int(user[1:]) % 4]

    def posts(self, members=80, threads=600, seed=0, first_member=0):
        rng, rows = np.random.default_rng(seed), []
        for number in range(threads):
            asker = int(rng.integers(members))
            craft = asker % 4 if rng.random() < 0.9 else int(rng.integers(4))
            words = rng.choice(list(CRAFTS.values())[craft], 2, replace=False).tolist()
            created = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=1400 * number / threads)
            helper = int(rng.integers(members // 4)) * 4 + craft
            question = {"title": f"How about {words[0]} and {words[1]}?", "tags": words}
            answer = {"parent": f"q{number}", "body": f"Mind the {words[0]}.", "tags": []}
            for name, who, hours, more in (("q", asker, 0, question), ("a", helper, 1, answer)):
                when = created + timedelta(hours=hours)
                author = f"m{who + first_member}"
                rows.append({"id": f"{name}{number}", "author": author, "created": when, **more})
        return pl.DataFrame(rows)

    def labels(self, count, first=0):
        users = [f"m{number}" for number in range(first, first + count)]
        return pl.DataFrame({"user": users, "labels": [[self.craft_of(user)] for user in users]})

    def labelled(self, count=40):
        return Community(self.posts().drop("tags"), labels=self.labels(count))

    def share_right(self, result):
        """The share of members whose first interest is their craft, or a tag of it."""
        rows = result.select("user", pl.col("interests").list.first()).rows()
        crafts = [(self.craft_of(user), first) for user, first in rows]
        return np.mean([first == craft or first in CRAFTS[craft] for craft, first in crafts])


@pytest.fixture(scope="session")
def forum():
    return Forum()


@pytest.fixture(scope="session")
def tagged(forum):
    return Community(forum.posts())
