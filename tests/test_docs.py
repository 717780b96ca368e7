"""The manual's commands and code run as shown, and its links lead somewhere."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock
from urllib.parse import unquote

import pytest

import svmbench
from svmbench.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
FILE_NAME = re.compile(r"# ([\w-]+\.(?:py|yaml))\n")
SET_UP = re.compile(r"^\s*(make|git|pip|python3? -m pip)\b", re.M)
LIBSVM = re.compile(r"^svm-\w+", re.M)
COMMAND = re.compile(r"^(?:\$ )?(?:python .*?-m |(?=svmbench ))(\S+)(.*)", re.M)


def script(text):
    """A page as one program, so that its Python blocks share their names, as in a notebook."""
    steps = ["import pathlib as _pathlib, subprocess as _subprocess"]
    for language, code in BLOCK.findall(text):
        if language in ("python", "yaml") and (name := FILE_NAME.match(code)):
            steps.append(f"_pathlib.Path({name[1]!r}).write_text({code!r}, 'utf-8')")
        elif language == "python":
            steps.append(f"exec({code!r})")
        elif language == "bash" and not SET_UP.search(code):
            if not all(map(shutil.which, LIBSVM.findall(code))):
                continue
            steps.append(
                f"_subprocess.run(['bash', '-eo', 'pipefail', '-c', {code!r}], check=True)"
            )
    return "\n".join(steps)


def run(text, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"}
    environment.pop("SVMBENCH_DATA", None)
    return subprocess.run(
        [sys.executable, "-c", script(text)],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=900,
    )


def anchors(page):
    """As GitHub spells them."""
    headings = re.findall(r"^#+ (.*)$", BLOCK.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        file, _, anchor = unquote(link).partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path):
    done = run(page.read_text("utf-8"), tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    # `svmbench.run` raises nothing for a run that fails.
    rows = [
        row for file in tmp_path.rglob("study.json") for row in svmbench.Study(file.parent).rows
    ]
    assert not [row["message"] for row in rows if row["status"] == "failed"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_example_is_passed_over(page):
    text = page.read_text("utf-8")
    assert "```" not in BLOCK.sub("", text)
    for block in BLOCK.finditer(text):
        language, name = block[1], FILE_NAME.match(block[2])
        assert language in ("python", "bash", "console", "text") or (language == "yaml" and name)
        if name and name[1] != "night.py":
            assert any(name[1] in code for _, code in BLOCK.findall(text[block.end() :]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_that_need_a_cluster_a_download_or_minutes_are_well_formed(page):
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        for module, words in COMMAND.findall(code) if language in ("console", "text") else ():
            assert importlib.util.find_spec(module)
            if module == "svmbench" and "=" in words.split()[0]:
                assert main([*shlex.split(words, comments=True), "--cfg", "job"]) == 0


def test_the_slurm_script_gives_keys_that_resolve(tmp_path, monkeypatch):
    def resolved(**keys):
        statuses.append(main([*(f"{key}={value}" for key, value in keys.items()), "--cfg", "job"]))

    blocks = BLOCK.findall((ROOT / "docs/clusters.md").read_text("utf-8"))
    queue, statuses = MagicMock(), []
    queue.SLURMCluster().__enter__().scheduler_address = "never-asked"
    monkeypatch.setitem(sys.modules, "dask_jobqueue", queue)
    monkeypatch.setattr(svmbench, "run", resolved, raising=False)
    monkeypatch.chdir(tmp_path)
    Path("night.yaml").write_text("data: xor")
    exec(next(code for _, code in blocks if code.startswith("# night.py")), {})
    assert statuses == [0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_resolve(page):
    assert list(broken_links(page)) == []


@pytest.mark.parametrize("block", ["python\nassert 1 == 2", "bash\nfalse\ntrue"])
def test_a_broken_example_is_noticed(block, tmp_path):
    assert run(f"```{block}\n```\n", tmp_path).returncode != 0


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `top`\n[a](#the-top) [b](#end) [c](page.md#the-top) [d](gone.md)")
    assert list(broken_links(page)) == ["#end", "gone.md"]
