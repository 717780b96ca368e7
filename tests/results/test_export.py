import shutil
import subprocess

import pytest

from svmbench.results.export import to_latex, to_markdown
from svmbench.results.table import Cell, Table, number_cell
from svmbench.results.words import number

NAME = "<b>&_%=1+1"


def table(rows=1):
    body = [[Cell(NAME), number_cell(2.5e-7, ".1e", best=True)]] * rows
    body.append([Cell('[a]*|$#~^{}\\input--"`\né'), number_cell(float("inf"), ".1e")])
    return Table("a_b", NAME, ["data", "kkt_pair"], body, "A note.", ([Cell("*"), Cell("")],))


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (0.5, "0.500"), (99.96, "100"), (12345.6, "12346"), (2e-5, "2.00e-5")],
)
def test_numbers(value, text):
    assert number(value) == text


def test_latex_escapes_text_and_typesets_numbers():
    name = r"\textless{}b\textgreater{}\&\_\%=1+1"
    assert rf"{name} & \textbf{{\boldmath 2.5$\times 10^{{-7}}$}} \\" in to_latex(table())


def test_markdown_escapes_text_and_keeps_a_row_on_a_line():
    lines = to_markdown(table()).splitlines()
    assert lines[2:5] == [
        r"| data | kkt\_pair |",
        "| :-- | --: |",
        r"| \<b\>\&\_%=1+1 | **2.5e-7** |",
    ]
    assert len(lines) == 7
    assert lines[5].replace(r"\|", "").count("|") == 3


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_short_and_long_tables_compile(tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    source = preamble + to_latex(table()) + to_latex(table(120)) + r"\end{document}"
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Float too large" not in done.stdout
