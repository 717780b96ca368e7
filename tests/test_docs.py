"""The manual's commands and code run as shown, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
FILE_NAME = re.compile(r"# ([\w-]+\.(?:py|yaml))\n")
SET_UP = re.compile(r"^\s*(make|git|pip|python3? -m pip)\b", re.M)


def script(text):
    """A page as one program, so that its Python blocks share their names, as in a notebook."""
    steps = ["import pathlib as _pathlib, subprocess as _subprocess"]
    for language, code in BLOCK.findall(text):
        if language in ("python", "yaml") and (name := FILE_NAME.match(code)):
            steps.append(f"_pathlib.Path({name[1]!r}).write_text({code!r}, 'utf-8')")
        elif language == "python":
            steps.append(f"exec({code!r})")
        elif language == "bash" and not SET_UP.search(code):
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
