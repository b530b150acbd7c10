"""The main job and cold starts, through the command: python benchmarks/profiles.py"""

import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from common import DATA, measure_command, print_table

SOURCES = (
    "dumps/beer.stackexchange.com.7z",
    "dumps/chess.meta.stackexchange.com.7z",
    "dumps/ai.stackexchange.com",
    "communities/travel",
    "communities/slicer",
    "communities/mathoverflow",
)


def measured(work, *arguments):
    seconds, peak = measure_command(sys.executable, "-m", "tagfolk", *arguments)
    return {"Work": work, "Seconds": seconds, "Peak GiB": peak}


def rows(folder):
    def profile(work, source):
        return measured(work, "profile", DATA / source, "-qo", folder / Path(source).name)

    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "kernels")):
        yield profile("first run", SOURCES[0])
        yield from (profile(source, source) for source in SOURCES)
        yield measured("--help", "--help")
        post = folder / "post.csv"
        post.write_text("title,body\nHow long can I cellar a stout?,I have two bottles\n")
        tagger = folder / Path(SOURCES[0]).name / "models" / "tags.tagfolk"
        yield measured("one post, tags", "predict", tagger, post)
        yield measured("one post, keyphrases", "predict", "builtin:keyphrases", post)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(list(rows(Path(scratch))))
