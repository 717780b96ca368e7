"""How a table is cut into cells, and what the cells say."""

import zipfile

import pytest

from svmbench.data import load_data

ROWS = "".join(f"{i % 7}.5,{i * i % 11},{'ab'[i % 2]}\n" for i in range(12))
WHOLE = "".join(f"{i % 5},{i * i % 7},{2 + i % 2 * -1}\n" for i in range(12))


@pytest.mark.parametrize(
    "top",
    [
        "",
        "u,v,kind\n",
        "Results\n\nu,v,kind\n",
        "Results,,\n,,\nExported,2024-01-01,\nu,v,kind\n",
        "Results of May, June and July\nu,v,kind\n",
        "Results of May, June and July\n",
        "sep=,\nu,v,kind\n",
        "# u,v,kind\n",
        "# a comment, with, many, commas\n",
        pytest.param("# a note; one of many\n" * 400 + "u,v,kind\n", id="400 comments"),
        "2019,2020,label\n",
        "u,2020,kind\n",
        "0,1,2\n",
        "0,1,0\n",
    ],
)
def test_titles_and_headers_are_not_data(read, top):
    assert read(top + ROWS).digest == read(ROWS).digest
    assert read(top + ROWS).X[:2].tolist() == [[0.5, 0], [1.5, 1]]


def test_every_line_left_out_is_named(read):
    data = read("Results\nu,v,kind\n" + ROWS + "# part two\nu,v,kind\n" + ROWS)
    assert data.n == 24
    assert "left out lines 1, 15: a title or comment" in data.notes
    assert "left out line 16: the header again" in data.notes


@pytest.mark.parametrize("content", ["0,1,2\n" + WHOLE, "2019,2020,kind\n" + ROWS])
def test_a_row_that_could_be_either_needs_the_header_key(read, refusal, content):
    assert "header=true or header=false" in refusal(content)
    assert read(content, header=True, label=2).n == 12
    assert (
        read(content, header=False, label=2, positive=read(content, header=True).labels[1]).n == 13
    )


def test_tiny_tables_keep_their_first_row(read):
    assert read("0,1\n1,-1\n2,1\n").X.tolist() == [[0], [1], [2]]
    assert read("0,1,2\n3,3,1\n4,3,1\n1,1,-1\n").X.tolist() == [[3, 3], [4, 3], [1, 1]]
    assert read("cat,a\ndog,b\n", layout="strings").X.tolist() == ["cat", "dog"]


def test_names_that_look_like_numbers_lower_down_do_not_make_titles(read):
    rows = [f"+,name{i},{'ACGT'[i % 4] * 9}" for i in range(9)]
    rows += [f"-,{i * 7},{'ACGT'[i % 4] * 8}" for i in range(20)]
    assert read("\n".join(rows), layout="strings", text=2).n == 29


def test_a_table_of_words_has_a_header_only_if_its_first_row_is_unlike_the_rest(read):
    rows = "".join(f"{'yn'[i % 2]},{'yn'[i // 2 % 2]},{'ep'[i % 3 % 2]}\n" for i in range(12))
    for top in ("", "bruises,smell,edible\n", "bruises,y,edible\n"):
        assert read(top + rows, categorical="auto", label=2).n == 12


@pytest.mark.parametrize(
    "content",
    [
        "a;b;y\n1.234,5;-0,25;1\n2;1,5E3;0\n",
        'a,b,y\n"1,234.5",-.25,1\n2,"1,500",0\n',
        'a,b,y\n"1234,5","-0,25",1\n2,1500,0\n',
        "a\tb\ty\n1 234,5\t\u22120,25\t1\n2\t1\u00a0500\t0\n",
        "a;b;y\n1'234.5;-0.25;1\n2;1500;0\n",
        "1234,5 -0,25 1\n2,0 1500,0 0\n",
        "1234.5\t  -0.25 1\n2 \t1500 0\n",
        ' "a" , "b" , "y" \n "1234.5" , -0.25 , 1\n+2, 1.5e+3 ,0\n',
        "a,b,y\n\uff11\uff12\uff13\uff14\uff0e\uff15,\uff0d0.25,1\n2,1500,0\n",
        "a|b|y\n1234.5|-0.25|1\n2|1500|0\n",
    ],
)
def test_numbers_in_any_common_spelling(read, content):
    assert read(content).X.tolist() == [[1234.5, -0.25], [2, 1500]]


@pytest.mark.parametrize("repeats", [1, 200])
@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)]
)
def test_an_unclear_decimal_mark_is_never_guessed(read, refusal, cell, point, comma, repeats):
    content = "a;y\n" + "7;0\n5;1\n" * repeats + f"{cell};1\n"
    message = refusal(content)
    assert f"line {2 * repeats + 2}, column 'a'" in message
    assert "decimal=comma" in message
    assert read(content, decimal="point").X[-1, 0] == point
    assert read(content, decimal="comma").X[-1, 0] == comma


def test_only_columns_of_numbers_settle_the_decimal_mark(read):
    assert read("a;b;y\n1.234;0,5;1\n7;1;0\n").X[0, 0] == 1234
    assert read('a,tags,y\n1.234,"1,2",1\n7,3,0\n', categorical="tags").X[0, 0] == 1.234


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,a", "has 2 cells where the others have 3"),
        ("1,2,a,4", "has 4 cells"),
        ("1,?,a", "column 'v': a value is missing ('?')"),
        ("1,,a", "missing=drop"),
        ("1,NaN,a", "missing=drop"),
        ("1,2,", "column 'kind': a value is missing"),
        ("1,inf,a", "infinite"),
        ("1,2O,a", "'2O' is not a number"),
        ("1,1_000,a", "'1_000' is not a number"),
        ('"1,5",2,a', "another decimal mark"),
        ('1,2,"a', "opens a quote"),
        ("1,2,c", "3 values"),
    ],
)
@pytest.mark.parametrize("repeats", [1, 40])
def test_faults_name_their_line(refusal, line, cause, repeats):
    message = refusal("u,v,kind\n\n" + ROWS * repeats + line + "\n" + ROWS)
    assert f"line {12 * repeats + 3}" in message
    assert cause in message


@pytest.mark.parametrize("cell", ["O.5", "#DIV/0!", "#N/A"])
def test_a_slip_in_the_first_row_does_not_make_it_a_header_or_comment(refusal, cell):
    assert "line 1, column 0" in refusal(f"{cell},1,a\n" + ROWS)


def test_unquoted_decimal_commas_in_a_comma_separated_file_are_refused(refusal):
    assert "has 3 names, but the rows have 4" in refusal("u,v,kind\n" + ROWS.replace(".", ","))


@pytest.mark.parametrize("repeats", [1, 40])
def test_missing_drop_counts_and_names_the_rows(read, repeats):
    data = read("u,v,kind\n" + ROWS * repeats + "?,1,a\n1,2,NA\n", missing="drop")
    assert data.digest == read(ROWS * repeats).digest
    line = 12 * repeats + 2
    assert f"left out 2 rows with missing values (line {line}, line {line + 1})" in data.notes


def test_quoted_text_keeps_separators_quotes_and_line_breaks(read):
    data = read('text,y\r\n"a, ""b"" ;c",1\r\n"d\r\ne",0\r\n007,1\r\nNA,0\r\n', layout="strings")
    assert data.X.tolist() == ['a, "b" ;c', "d\ne", "007", "NA"]


def test_a_stray_quote_in_tab_separated_text_swallows_no_rows(read):
    data = read('ham\t"Hello\nspam\twin "big" now\nham\tsee you\n', layout="strings")
    assert data.X.tolist() == ['"Hello', 'win "big" now', "see you"]


def test_accents_read_alike_composed_or_not(read):
    assert read("cafe\u0301,1\nx,0\n", layout="strings").X[0] == "caf\u00e9"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_need_the_key(read, refusal, encoding):
    content = "a,y\n1,sí\n2,no\n".encode(encoding)
    assert "encoding=" in refusal(content)
    assert read(content, encoding=encoding).labels == ("no", "sí")


def test_encoding_faults(refusal):
    assert "line 3 is not utf-8" in refusal(b"a,y\n1,no\n2,s\xed\n")
    assert "line 2 has a NUL byte" in refusal(b"a,y\n1,n\0\n2,s\n")
    assert "encoding=klingon is unknown" in refusal(ROWS, encoding="klingon")


def test_a_zip_of_one_file(tmp_path, read):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", ROWS)
        archive.writestr("__MACOSX/._a.csv", "x")
    assert load_data(tmp_path / "a.zip").digest == read(ROWS).digest


@pytest.mark.parametrize("content", ["", "\n\n", ",,\n", "u,v,label\n"])
def test_no_rows(refusal, content):
    assert "no rows" in refusal(content)


def test_rows_that_are_quoted_whole_are_shown(refusal):
    assert "line 2 is one cell ('1,0')" in refusal('"a,y"\n' + '"1,0"\n"2,1"\n' * 3, header=True)


def test_too_many_columns(refusal):
    assert "limit of 100,000 columns" in refusal("1," * 100_001 + "1\n")
