import re
import shutil
import subprocess

import pytest

from svmbench.results.comparison import Comparison
from svmbench.results.latex import to_latex
from svmbench.results.markdown import to_markdown
from svmbench.results.race import Race
from svmbench.results.ratios import ratio_table
from svmbench.results.report import tables
from svmbench.results.report.rankings import ranking
from svmbench.results.table import Cell, Table, number_cell
from svmbench.results.words import number
from tests.results.rows import row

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


def test_an_error_in_the_thousands_has_no_exponent():
    assert [number(value, "#.4g") for value in (0.5, 10702.3)] == ["0.5000", "10702"]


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


def crowded_tables():
    """Of ten solvers with long names and seeds, on problems that take seven keys to tell apart."""
    solvers = [f"Accelerated_Mirror_Descent_With_Momentum_{i}" for i in range(7)]
    solvers += ["W" * 60, "auto", "libsvm"]
    keys = [
        {"data": "an_unusually_long_name_of_a_file_from_the_WWW_2024.csv.gz"},
        *({"kernel": "poly"}, {"C": 2.0**-15}, {"loss": "squared_hinge"}, {"scale": "standard"}),
        *({"gamma": 1 / 30000}, {"bias": "penalised"}),
    ]
    outcomes = [{"objective": -1.2345678e-11}, {"status": "time_limit", "message": "word " * 40}]
    study = Comparison(
        row(solver, 1e-5 * (1 + i + seed), solver_seed=seed, **key | outcomes[(i + seed) % 7 == 3])
        for key in [{}, *keys]
        for i, solver in enumerate(solvers)
        for seed in range(3)
    )
    pivots = [tables.by_solver(study, column) for column in ("objective", "gap", "seconds")]
    others = tables.runs(study), tables.shortfalls(study), ratio_table(study)
    return [*pivots, *others, ranking(Race.to_tolerance(study)).table]


def test_columns_that_do_not_fit_go_into_further_tables_beside_the_keys():
    header = ["data", *(f"solver{i}" for i in range(12))]
    wide = Table("wide", "Wide", header, [[Cell("toy"), *[number_cell(1 / 3, "#.8g")] * 12]])
    heads = re.findall(r"\\toprule\n(.*) \\\\", to_latex(wide))
    assert len(heads) > 1
    assert all(head.startswith("data & ") for head in heads)
    assert [title for head in heads for title in head.split(" & ")[1:]] == header[1:]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("size", ["10pt", "12pt"])
def test_every_table_compiles_and_fits_the_page(tmp_path, size):
    preamble = rf"\documentclass[{size}]{{article}}\usepackage{{booktabs,longtable}}"
    wrapped = [Cell("0.00294 (0.00283 to 0.00305), 7 of 10 seeds", 0.003, best=True)] * 4
    bold = Table("bold", "Bold", list("kabcd"), [[Cell("a key of words"), *wrapped]])
    sources = [to_latex(each) for each in (table(), table(120), bold, *crowded_tables())]
    source = preamble + r"\begin{document}" + "\\clearpage\n".join(sources) + r"\end{document}"
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    for _ in range(2):  # A longtable's columns settle in the second run.
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
        )
        assert done.returncode == 0, done.stdout
        assert not re.findall("Overfull.*|Float too large.*", done.stdout)
