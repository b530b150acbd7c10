"""The main job on real communities, through the command: python benchmarks/profiles.py"""

import sys
import tempfile
from pathlib import Path

from common import DATA, measure_command, print_table

SOURCES = (
    "dumps/beer.stackexchange.com.7z",
    "dumps/chess.meta.stackexchange.com.7z",
    "dumps/ai.stackexchange.com",
    "communities/travel",
    "communities/slicer",
    "communities/mathoverflow",
)


def measured(source):
    with tempfile.TemporaryDirectory() as scratch:
        arguments = ["profile", DATA / source, "-qo", Path(scratch) / "profile"]
        seconds, peak = measure_command(sys.executable, "-m", "tagfolk", *arguments)
    return {"Source": source, "Seconds": seconds, "Peak GiB": peak}


if __name__ == "__main__":
    measured(SOURCES[0])  # Compiles the kernels, if no run has yet.
    print_table([measured(source) for source in SOURCES])
