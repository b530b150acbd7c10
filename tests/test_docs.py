"""Run the manual's examples: every Python block, and the commands on the example community."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tagfolk.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    """A server would not end, and the README's set-up is what runs these tests."""
    lines = [
        line for block in blocks(page, "sh") if "examples/" in block for line in block.splitlines()
    ]
    return [line for line in lines if "tagfolk serve" not in line and "venv" not in line]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@pytest.mark.skipif(os.name == "nt", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_shell_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = "\n".join(commands(page))
    subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True
    )


@each_page
def test_commands_on_outside_data_have_real_options(page):
    for block in blocks(page, "sh"):
        for line in re.findall(r'\btagfolk ((?:"[^"]*"|[^"\n|&])+)', block):
            with pytest.raises(SystemExit) as ending:
                main([*shlex.split(line, comments=True), "--help"])
            assert ending.value.code == 0, line


@pytest.mark.skipif(os.name == "nt" or not shutil.which("curl"), reason="needs a shell and curl")
def test_curl_examples_get_results(example_profile, tmp_path):
    calls = [block for page in PAGES for block in blocks(page, "sh") if block.startswith("curl ")]
    assert calls
    garden = shutil.copytree(example_profile, tmp_path / "garden")
    command = [sys.executable, "-m", "tagfolk", "serve", garden, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = (re.search(r"127\.0\.0\.1:\d+", line) for line in server.stderr)
            address = next(filter(None, said))[0]
            for call in calls:
                script = call.replace("127.0.0.1:8000", address)
                assert json.loads(subprocess.check_output(["sh", "-ec", script]))["results"]
        finally:
            server.terminate()


@each_page
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
