"""What only a real process shows: imports, signals, pipes and terminals."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

TAGFOLK = [sys.executable, "-m", "tagfolk"]

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")

# The command, except that it sends itself a signal when it comes to write the report.
INTERRUPTED = """
import os, signal, sys, tagfolk.cli, tagfolk.report
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
tagfolk.report.render = lambda profile: os.kill(os.getpid(), int(sys.argv[1]))
tagfolk.cli.main(sys.argv[2:])
"""


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "tagfolk", "profile", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "polars", "numba", "rich", "jinja2", "fastapi"}


def test_completion_offers_the_jobs():
    asked = {
        "_TAGFOLK_COMPLETE": "complete_bash",
        "COMP_WORDS": "tagfolk train g",
        "COMP_CWORD": "2",
    }
    assert subprocess.check_output(TAGFOLK, env=os.environ | asked).split() == [b"growth"]


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_stopped_run_leaves_the_earlier_profile_and_is_resumed(run, example_profile, name):
    number = getattr(signal, name)
    Path("few.csv").write_text("title\nPruning climbing roses\nWatering cherry tomatoes\n")
    garden = shutil.copytree(example_profile, Path("garden"))
    before = contents(garden)
    arguments = ["profile", "few.csv", "-o", "garden"]
    command = [sys.executable, "-c", INTERRUPTED, str(int(number)), *arguments]
    stopped = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in stopped.stderr
    assert contents(garden) == before
    if name != "SIGKILL":
        assert stopped.returncode == 128 + number
        assert {path.name for path in Path().iterdir()} == {"few.csv", "garden", ".garden.stages"}

    assert "Reusing keyphrases" in run(*arguments).err
    assert pl.read_parquet("garden/posts.parquet").height == 2
    assert not Path(".garden.stages").exists()


@posix
def test_a_closed_pipe_is_quiet(models, posts):
    command = [*TAGFOLK, "predict", models["keyphrases"], posts, "--explain", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b'{"id":"1"')
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


@posix
def test_a_terminal_gets_a_table_in_which_text_stays_text(tmp_path):
    import pty

    ids = ["[bold]a[/nothing]", "\x1b]0;title\x07"]
    pl.DataFrame({"id": ids, "title": ["rye bread"] * 2}).write_parquet(tmp_path / "in.parquet")
    screen, device = pty.openpty()
    command = [*TAGFOLK, "predict", "builtin:keyphrases", tmp_path / "in.parquet", "-q"]
    subprocess.run(command, stdout=device, env=os.environ | {"COLUMNS": "150"}, check=True)
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(device)
    assert "[bold]a[/nothing]" in shown
    assert r"\x1b]0;title\x07" in shown
    assert "\x1b]" not in shown
    assert "{" not in shown


@posix
def test_piped_input_replaces_an_earlier_output(tmp_path):
    command = [*TAGFOLK, "import", "-", "-o", tmp_path / "out"]
    for title in ("first", "second"):
        subprocess.run(command, input=f"id,title\n1,{title}\n", text=True, check=True)
    assert pl.read_parquet(tmp_path / "out" / "posts.parquet")["title"].to_list() == ["second"]
