"""What the benchmarks share: the data, the clock, peers' environments and the table."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"
THREADS = 2


def median_seconds(work, repeats=5):
    """The median time of `work` in a warm process, and its last result. With 0, one cold run."""
    if repeats:
        work()
    times = []
    for _ in range(max(repeats, 1)):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def peer_python(name, *installs):
    """The interpreter of a peer's own environment. Each install is a list of pip arguments."""
    home = ROOT / ".peers" / name
    python = home / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not (home / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        for arguments in installs:
            subprocess.run([python, "-m", "pip", "install", "-q", *arguments], check=True)
        (home / "ready").touch()
    return python


def run_for_json(*command):
    """Run a command whose last line of output is JSON."""
    done = subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout.splitlines()[-1])


def measure_command(*command):
    """Wall seconds and peak resident GiB of one command (Linux)."""
    wrapper = (
        "import json, resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20;"
        "print(json.dumps([time.perf_counter() - start, peak]))"
    )
    return run_for_json(sys.executable, "-c", wrapper, *command)


def print_table(rows):
    """Print a list of dicts as a Markdown table."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    for row in rows:
        cells = (row.get(name, "") for name in columns)
        shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
        print("| " + " | ".join(shown) + " |", flush=True)
    print()
