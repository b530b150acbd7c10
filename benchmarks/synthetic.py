"""Seeded data of the papers' shape and size, for measuring time and memory only.

    python benchmarks/synthetic.py kaggle Train.csv --posts 6000000 [--no-tags]
    python benchmarks/synthetic.py community smp [--scale 0.1] [--no-text] [--labels]

Tags and words follow Zipf's law, the vocabulary keeps growing, a share of a post's words comes from
its tags, and members act in bursts. Nothing here says anything about accuracy. The seed changes the
posts but not the language, so a model of one file can predict another.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from tagfolk.learning.lists import as_lists, boundaries

BATCH_POSTS = 10_000
KAGGLE_TAGS = 42_000
SMP_POSTS, SMP_MEMBERS, SMP_TAGS, SMP_LABELLED = 1_000_000, 160_000, 10_000, 1_000
SMP_ACTS = {
    "browse": 2_840_000,
    "comment": 180_000,
    "vote_up": 95_000,
    "vote_down": 9_000,
    "favorite": 104_000,
    "message": 46_000,
    "follow": 566_000,
}
SMP_DAYS = 730
INTERESTS = 42

WORDS = 1 << 21
COMMON_ENGLISH = "the i to a is and in of this it that with for my have on how but not can be when"
COMMON_CHINESE = "的 是 在 了 和 我们 可以 使用 一个 这个 数据 方法 如果 需要 文件 就 也 中 对 系统"
# What follows a word, and how often in 64 words.
GAPS = {
    "english": {" ": 57, ", ": 3, ". ": 3, ".</p>\n\n<p>": 1},
    "chinese": {"": 55, "，": 5, "。": 3, "。</p>\n<p>": 1},
    "code": {" ": 24, ".": 10, "(": 8, ");\n    ": 8, " = ": 6, '("': 2, '", ': 2, " &lt; ": 4},
    "title": {" ": 64},
    "chinese title": {"": 64},
}


def zipf(rng, size, count, offset=1.0):
    """Ranks below `count`, each with a chance in proportion to 1 / (rank + offset)."""
    ranks = offset * np.expm1(rng.random(size, np.float32) * np.log1p(count / offset))
    return np.minimum(ranks.astype(np.int32), count - 1)


def scatter(numbers, count):
    """A fixed pseudo-random number below `count` for each of `numbers`."""
    return (numbers.astype(np.int64) * 2_654_435_761 >> 7) % count


def spell(numbers, alphabet):
    """Each number written in the digits of `alphabet`, so that rarer words are longer."""
    digits, places = pl.Series(alphabet), []
    while (numbers >= 0).any():
        places.append(digits.gather(numbers % len(digits)).set(pl.Series(numbers < 0), ""))
        numbers = np.where(numbers < 0, -1, numbers // len(digits) - 1)
    return pl.select(pl.concat_str(places)).to_series()


class Language:
    """The words of English or Chinese posts, commonest first, and the tags named after them."""

    def __init__(self, chinese, tags):
        rng = np.random.default_rng(0)
        syllables = [a + b for a in "bcdfghklmnprstvwz" for b in ("a", "e", "i", "o", "u", "en")]
        self.latin = spell(np.arange(WORDS) + len(syllables), rng.permutation(syllables).tolist())
        common, rest = COMMON_ENGLISH, self.latin
        if chinese:
            common, rest = COMMON_CHINESE, self._chinese_words(rng)
        self.words = pl.concat([pl.Series(common.split()), rest]).head(WORDS).rechunk()
        self.chinese, self.tags = chinese, tags
        self.name_rows = 200 + 3 * np.arange(tags)
        names = self.words.gather(self.name_rows)
        # Names that came out alike get a version number, as real tags do.
        self.tag_names = pl.select(
            pl.when(names.is_first_distinct())
            .then(names)
            .otherwise(names + "-" + pl.int_range(tags).cast(pl.String))
        ).to_series()

    def _chinese_words(self, rng):
        # The first level of GB 2312 holds the 3,755 characters in common use.
        codes = [bytes([176 + i // 94, 161 + i % 94]) for i in rng.permutation(3755).tolist()]
        characters = pl.Series([code.decode("gb2312") for code in codes])
        first, second, third = (characters.gather(zipf(rng, WORDS, 3755, 60)) for _ in range(3))
        words = first + second + third.set(pl.Series(rng.random(WORDS) < 0.75), "")
        return words.zip_with(pl.Series(rng.random(WORDS) < 0.9), " " + self.latin + " ")

    def posts(self, rng, main_tags, mean_words):
        """A title, an HTML body and tags for each post."""
        size = len(main_tags)
        counts = rng.choice([1, 2, 3, 4, 5], size, p=[0.13, 0.26, 0.29, 0.19, 0.13])
        tags = zipf(rng, (size, 5), self.tags, 3)
        companions = scatter(main_tags[:, None] * 8 + zipf(rng, (size, 5), 8), self.tags)
        companions = (companions / self.tags) ** 3 * self.tags
        tags = np.where(rng.random((size, 5)) < 0.4, companions.astype(np.int32), tags)
        tags[:, 0] = main_tags

        def text(style, mean, spread, topical):
            lengths = 2 + rng.lognormal(np.log(mean) - spread**2 / 2, spread, size).astype(np.int64)
            return self._text(rng, style, np.minimum(lengths, 8000), tags, counts, topical)

        title = text("chinese title" if self.chinese else "title", 7, 0.35, 0.35)
        prose = text("chinese" if self.chinese else "english", mean_words, 0.7, 0.1)
        code = "\n\n<pre><code>" + text("code", 60, 1.0, 0.2) + "</code></pre>\n"
        named = self.tag_names.gather(tags[np.arange(5) < counts[:, None]])
        return pl.select(
            title=title.str.strip_chars(),
            body="<p>" + prose + "</p>" + code.set(pl.Series(rng.random(size) < 0.3), ""),
            tags=as_lists("tags", named, boundaries(counts)).list.unique(maintain_order=True),
        )

    def _text(self, rng, style, lengths, tags, counts, topical):
        starts = boundaries(lengths)
        total = int(starts[-1])
        # Two draws make the tail thinner than Zipf's, as in real text, without ending it.
        words = zipf(rng, total, 20_000, 1.5)
        rare = rng.integers(0, total, total // 25)
        words[rare] = zipf(rng, len(rare), WORDS, 5_000)
        at = np.sort(rng.integers(0, total, int(total * topical)))
        post = starts.searchsorted(at, "right") - 1
        tag = tags[post, rng.integers(0, 60, len(at)) % counts[post]]
        rank = zipf(rng, len(at), 40, 4)
        own_words = 100 + scatter(tag * 40 + rank, 100_000)
        words[at] = np.where(rank == 0, self.name_rows[tag], own_words)

        gaps = pl.Series([gap for gap, times in GAPS[style].items() for _ in range(times)])
        pieces = (self.latin if style == "code" else self.words).gather(words)
        pieces = (pieces + gaps.gather(rng.integers(0, len(gaps), total, np.uint8))).to_arrow()
        # The pieces lie end to end in one buffer, so a post is a wider slice of it.
        _, offsets, data = pieces.buffers()
        cuts = pa.py_buffer(np.frombuffer(offsets, np.int64)[starts])
        return pl.Series(pa.LargeStringArray.from_buffers(len(lengths), cuts, data))


def write_kaggle_csv(path, posts, tags=True, seed=0):
    """`Id,Title,Body,Tags` like Kaggle's Train.csv, or Test.csv without `tags`."""
    rng, language = np.random.default_rng(seed), Language(False, KAGGLE_TAGS)
    with Path(path).open("wb") as file:
        for first in range(0, posts, BATCH_POSTS):
            size = min(BATCH_POSTS, posts - first)
            batch = language.posts(rng, zipf(rng, size, KAGGLE_TAGS, 2), 128).select(
                Id=pl.int_range(first + 1, first + size + 1),
                Title="title",
                Body="body",
                Tags=pl.col("tags").list.join(" "),
            )
            batch = batch if tags else batch.drop("Tags")
            batch.write_csv(file, include_header=first == 0, quote_style="always")


class Members:
    """Members who arrive, stay for a while, act in bursts and have a favourite tag."""

    def __init__(self, rng, count):
        self.rng = rng
        self.ids = named("U", np.arange(count))
        self.arrival = rng.uniform(-0.3, 1, count).clip(0) * SMP_DAYS
        self.stay = np.minimum(rng.exponential(SMP_DAYS / 2, count), SMP_DAYS - self.arrival)
        self.energy = rng.lognormal(0, 1.5, count)
        self.favourite = zipf(rng, count, SMP_TAGS, 2)

    def acts(self, size):
        """Who acts and on which day, in time order."""
        pull = self.energy * (self.stay + 10)
        who = np.repeat(np.arange(len(pull)), self.rng.multinomial(size, pull / pull.sum()))
        burst = scatter(who * 16 + zipf(self.rng, size, 16), 1000) / 1000
        days = self.arrival[who] + self.stay[who] * burst + self.rng.exponential(4, size)
        days %= SMP_DAYS
        order = np.argsort(days)
        return who[order], days[order]


def named(prefix, numbers):
    return prefix + pl.Series(numbers).cast(pl.String).str.zfill(7)


def as_times(days):
    micros = (days * 86_400).astype(np.int64) * 1_000_000
    return pl.Series(np.datetime64("2014-01-01", "us") + micros).dt.replace_time_zone("UTC")


def write_community(folder, scale=1.0, text=True, labels=False, seed=0):
    """A community folder; at scale 1, 1 million Chinese posts, 5 million events, 160,000 members.

    `labels` gives 1,000 members (fewer on a small scale) three interests and a growth value.
    """
    folder, rng = Path(folder), np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    members = Members(rng, max(20, round(SMP_MEMBERS * scale)))
    authors, days = members.acts(max(20, round(SMP_POSTS * scale)))
    posts = pl.select(
        id=named("D", np.arange(len(days))),
        author=members.ids.gather(authors),
        created=as_times(days),
    )
    events = [posts.select(user="author", kind=pl.lit("post"), post="id", time="created")]
    events.append(pl.select(user=members.ids, kind=pl.lit("join"), time=as_times(members.arrival)))
    for kind, size in SMP_ACTS.items():
        who, when = members.acts(max(1, round(size * scale)))
        # Attention goes mostly to recent posts.
        written = days.searchsorted(when)
        target = (written - 1 - zipf(rng, len(who), len(days), 100) % (written + 1)).clip(0)
        acts = pl.select(
            user=members.ids.gather(who),
            kind=pl.lit(kind),
            post=posts["id"].gather(target),
            other=posts["author"].gather(target),
            time=as_times(when),
        )
        absent = {"follow": ["post", "time"], "message": ["post"]}
        events.append(acts.drop(absent.get(kind, [])))
    pl.concat(events, how="diagonal").write_parquet(folder / "events.parquet")

    for name in ("posts", "labels"):
        (folder / f"{name}.parquet").unlink(missing_ok=True)
    if labels:
        _labels(rng, members).write_parquet(folder / "labels.parquet")
    if text:
        main_tags = zipf(rng, len(authors), SMP_TAGS, 2)
        main_tags = np.where(rng.random(len(authors)) < 0.6, members.favourite[authors], main_tags)
        _write_posts(folder / "posts.parquet", rng, posts, main_tags)


def _labels(rng, members):
    chosen = rng.permutation(len(members.ids))[: min(SMP_LABELLED, len(members.ids) // 2)]
    interests = (members.favourite[chosen, None] + [0, 5, 11]).ravel() % INTERESTS
    growth = members.energy[chosen] * members.stay[chosen] * rng.lognormal(0, 0.5, len(chosen))
    return pl.select(
        user=members.ids.gather(chosen),
        labels=as_lists("labels", named("L", interests), np.arange(len(chosen) + 1) * 3),
        growth=pl.Series(growth / growth.max()).round(4),
    )


def _write_posts(path, rng, posts, main_tags):
    language = Language(True, SMP_TAGS)
    batches = (
        posts[first : first + BATCH_POSTS]
        .hstack(language.posts(rng, main_tags[first : first + BATCH_POSTS], 262))
        .to_arrow()
        for first in range(0, len(posts), BATCH_POSTS)
    )
    first_batch = next(batches)
    with pq.ParquetWriter(path, first_batch.schema, use_dictionary=False) as writer:
        writer.write_table(first_batch)
        for batch in batches:
            writer.write_table(batch)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    shapes = parser.add_subparsers(required=True)
    kaggle = shapes.add_parser("kaggle", help="a CSV of English questions")
    kaggle.add_argument("path")
    kaggle.add_argument("--posts", type=int, default=6_000_000)
    kaggle.add_argument("--no-tags", dest="tags", action="store_false")
    kaggle.set_defaults(write=write_kaggle_csv)
    community = shapes.add_parser("community", help="a folder of Chinese posts and events")
    community.add_argument("folder")
    community.add_argument("--scale", type=float, default=1.0)
    community.add_argument("--no-text", dest="text", action="store_false")
    community.add_argument("--labels", action="store_true")
    community.set_defaults(write=write_community)
    for shape in (kaggle, community):
        shape.add_argument("--seed", type=int, default=0)
    options = vars(parser.parse_args())
    options.pop("write")(**options)


if __name__ == "__main__":
    main()
