"""Files that are easy to read wrongly in silence."""

import re

import numpy as np
import pandas as pd
import pytest

from svmbench.data import ReadOptions, Schema, load_data, load_rows, load_test
from svmbench.errors import InputError

N = 40
RNG = np.random.default_rng(0)
U, V = RNG.normal(size=(2, N)).round(3)
TWO, OTHER_TWO, THREE = np.arange(N) % 2, np.arange(N) // 20, np.arange(N) % 3


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def pasted(message):
    """The keys at the end of a refusal."""
    pairs = (word.split("=") for word in message.split("It loads with: ")[1].split())
    return {key: value.strip("[]").split(",") if "[" in value else value for key, value in pairs}


@pytest.mark.parametrize(
    "new", ["1990,2000,2010\n3,3,4\n9,9,9\n", "2010,2000,1990\n4,3,3\n9,9,9\n"]
)
def test_a_model_knows_names_that_are_numbers(read, write, new):
    schema = read("1990,2000,2010,label\n4,2,3,a\n3,1,3,a\n9,7,8,b\n7,7,6,b\n").schema
    assert load_rows(write(new, "new.csv"), schema).X.tolist() == [[3, 3, 4], [9, 9, 9]]


@pytest.mark.parametrize("top", ["2021,2022,2023", "410,420,kind", "403,418,433"])
def test_numbers_that_may_be_names_are_asked_about(refusal, top):
    ends = U if top[-1] == "3" else np.array(list("abc"))[THREE]
    rows = csv(u=U, v=V, w=ends).partition("\n")[2]
    assert "header=true or header=false" in refusal(f"{top}\n{rows}")


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_labels_are_not_taken_for_a_lacking_feature(read, write, order):
    def text(*rows):
        return "".join(",".join(row.split()[order]) + "\n" for row in rows)

    schema = read(text("3.5 11.5 0.2 0", "4.5 12.5 0.7 0", "9.5 18 4.2 1", "8.5 19 4.7 1")).schema
    with pytest.raises(InputError, match="holds only label values"):
        load_rows(write(text("3.7 11.9 0", "8.1 19.1 1"), "new.csv"), schema)
    for rows in (("3.7 11.9 0", "8.1 19.1 4.5"), ("0 0 0", "1 1 1")):
        assert load_rows(write(text(*rows), "new.csv"), schema).X.shape == (2, 3)


def test_a_feature_that_had_label_values_may_have_them_again(read, write):
    schema = read(csv(u=U, flag=OTHER_TWO, label=TWO)).schema
    assert load_rows(write("0.5,0\n1.5,1\n", "new.csv"), schema).X.shape == (2, 2)


@pytest.mark.parametrize(
    ("columns", "keys", "rivals"),
    [
        ({"u": U, "sex": np.array(["f", "m"])[TWO], "grade": THREE}, {}, "'sex', 'grade'"),
        ({"smoker": TWO, "u": U, "grade": THREE}, {"positive": 1}, "'smoker', 'grade'"),
        ({"kind": THREE, "u": U, "rooms": np.arange(N) % 5}, {}, "'kind', 'rooms'"),
        ({"Class": OTHER_TWO + 1, "u": U, "survived": TWO}, {}, "'Class', 'survived'"),
        ({"survived": TWO, "class": THREE, "u": U}, {}, "'survived', 'class'"),
        ({"u": U, "sex": TWO, "wage": V}, {}, "'sex', 'wage'"),
        ({"target": U, "v": V, "met": TWO}, {}, "'target', 'met'"),
        ({"Class": OTHER_TWO + 1, "saved": TWO, "u": U}, {}, "'Class', 'saved'"),
        ({"saved": TWO, "u": U, "Class": THREE + 1}, {}, "'saved', 'Class'"),
        ({"Class": TWO + 1, "u": U, "grade": THREE}, {}, "'Class', 'grade'"),
        ({"ill": TWO, "u": U, "Gender": OTHER_TWO}, {}, "'ill', 'Gender'"),
        ({"bird": THREE, "u": U, "s": np.array(["F", "M"])[TWO]}, {}, "'bird', 's'"),
        ({"state": np.array(["ill", "well"])[TWO], "u": U, "on": OTHER_TWO}, {}, "'state', 'on'"),
        ({"party": TWO + 5, **dict.fromkeys("abcd", OTHER_TWO)}, {}, "'party', 'd'"),
        ({"digit": THREE, "u": U, "p": 0 * TWO, "q": np.arange(N) == 7}, {}, "'digit', 'q'"),
    ],
)
def test_rivals_for_the_label_are_named(refusal, columns, keys, rivals):
    assert f"columns {rivals} could each be the label" in refusal(csv(**columns), **keys)


def test_indicators_and_nearly_constant_columns_are_no_rivals(read):
    flags = {f"f{j}": RNG.integers(0, 2, N) for j in range(6)}
    assert np.array_equal(read(csv(**{"class": TWO}, **flags)).y > 0, TWO)
    assert np.array_equal(read(csv(u=U, **flags, kind=THREE)).y, THREE)
    assert np.array_equal(read(csv(corner=np.arange(N) == 7, u=U, digit=THREE)).y, THREE)


@pytest.mark.parametrize(
    "columns",
    [
        {"male": OTHER_TWO, "u": U, "ill": TWO},
        {"deck": THREE, "u": U, **dict.fromkeys("abc", OTHER_TWO), "saved": TWO},
        {**dict.fromkeys("abcd", OTHER_TWO), "u": U, "gender": TWO},
        {"sex": OTHER_TWO, "u": U, "class": TWO + 1},
        {"class": np.array(["no", "yes"])[TWO], **dict.fromkeys("abc", OTHER_TWO)},
    ],
)
def test_features_of_two_values_do_not_unsettle_an_ordinary_label(read, columns):
    assert np.array_equal(read(csv(**columns)).y > 0, TWO)


@pytest.mark.parametrize(
    ("columns", "label"),
    [
        ({"vine": THREE, "u": U, "v": V}, "vine"),
        ({"sex": TWO, "u": U, "grade": THREE}, "grade"),
        ({"sort": np.array(["p", "q"])[TWO], "u": U, "rooms": THREE}, "sort"),
    ],
)
def test_a_refusal_proposes_the_likeliest_label(refusal, columns, label):
    assert pasted(refusal(csv(**columns))) == {"label": label}


def test_the_only_words_are_likelier_the_label_than_a_last_flag(refusal):
    content = csv(state=np.array(["ill", "well"])[TWO], u=U, wed=OTHER_TWO)
    assert pasted(refusal(content)) == {"label": "state"}


def test_a_constant_last_column_is_named_with_the_way_out(refusal):
    message = refusal(csv(u=U, grade=THREE, state=["seen"] * N))
    assert "'state' is 'seen' on every row" in message and "label=" in message


def test_advice_on_rows_to_predict_names_no_key_of_training(read, write):
    schema = read(csv(u=U, v=V, label=TWO)).schema
    with pytest.raises(InputError, match=r"'#REF!' is not a number; correct it$"):
        load_rows(write("u,v\n1,2\n#REF!,3\n", "new.csv"), schema)


def test_y_is_a_coordinate_only_between_x_and_more(read):
    assert np.array_equal(read(csv(y=U, x=V), task="regression").y, U)
    assert np.array_equal(read(csv(x=V, y=THREE, z=U), task="regression").y, U)


@pytest.mark.parametrize("name", ["label", "Class", "y"])
def test_a_novelty_detector_never_sees_labels(read, name):
    content = csv(u=U, **{name: TWO})
    assert read(content, task="novelty").X.tolist() == U[:, None].tolist()
    assert read(content, task="novelty", drop="none").d == 2
    assert read(csv(x=U, y=V), task="novelty").d == 2


def test_levels_that_are_partly_numbers_are_offered_as_categories(read, refusal):
    content = csv(doors=np.array(["2", "3", "4", "5more"])[np.arange(N) % 4], u=U, y=OTHER_TWO)
    assert pasted(refusal(content)) == {"categorical": "doors"}
    keys = pasted(refusal(content, categorical="auto"))
    assert read(content, **keys).d == 5


def test_a_remark_below_or_beside_the_table_costs_no_feature_or_row(refusal):
    content = csv(u=U, v=V, y=TWO)
    assert f"line {N + 2} ('Source: us') is no sample" in refusal(content + "Source: us,,\n")
    beside = csv(u=U, y=TWO, remark=[None] * (N - 1) + ["odd"])
    assert pasted(refusal(beside, categorical="auto")) == {"drop": "remark"}


@pytest.mark.parametrize("form", ["%d %b %Y", "%b %d, %Y", "%Y年%m月%d日", "%d-%b-%y", "%Y.%m.%d"])
def test_dates_that_repeat_are_no_categories(refusal, form):
    days = pd.date_range("2022-02-27", periods=3).strftime(form)[THREE]
    assert pasted(refusal(csv(day=days, u=U, y=TWO), categorical="auto")) == {"drop": "day"}


def test_a_counter_is_known_by_its_name_in_any_place_and_length(read):
    assert read(csv(y=TWO, 序号=np.arange(N) + 1, u=U)).d == 1
    assert read(csv(编号=[1, 2, 3, 4], c=list("ppqq"), y=TWO[:4]), categorical="auto").d == 2


@pytest.mark.parametrize(
    "name",
    [
        "clientid",
        "UID",
        "order_no",
        "id_person",
        "kundennr",
        "idcliente",
        "PatientNo",
        "index",
        "Row",
    ],
)
def test_what_may_be_an_id_is_never_a_feature_unasked(read, refusal, name):
    content = csv(**{name: RNG.permutation(N) * 13 + 500}, u=U, churn=TWO)
    assert pasted(refusal(content)) == {"drop": name}
    assert (read(content, drop=name).d, read(content, drop="none").d) == (1, 2)


@pytest.mark.parametrize("name", ["序号", "Lfd", "п/п", None])
@pytest.mark.parametrize("n", [4, N])
def test_a_first_column_that_counts_is_no_feature(read, name, n):
    frame = pd.DataFrame({name: np.arange(n) + 1, "u": U[:n], "ok": TWO[:n]})
    assert read(frame.to_csv(index=False, header=bool(name))).X.tolist() == U[:n, None].tolist()


def test_a_counter_may_be_written_with_a_point(read):
    assert read(csv(Zeile=np.arange(N) + 1.0, u=U, ok=TWO)).d == 1


def test_a_counter_before_the_label(read):
    assert read(csv(line=[1, 2, 3, 4], label=list("aabb"), u=U[:4])).d == 1


def test_the_one_number_of_a_short_table_is_no_counter(read):
    content = csv(size=[1, 2, 3, 4], c=["fig", "pear"] * 2, label=[0, 0, 1, 1])
    assert read(content, categorical="auto").d == read(content, categorical="c").d == 3


def test_row_names_of_r_in_any_order(read, refusal):
    content = '"wide" "high" "sort"\n"12" 0 0 "p"\n"5" 1 1 "p"\n"40" 0 1 "q"\n"7" 1 0 "q"\n'
    assert read(content).X.tolist() == [[0, 0], [1, 1], [0, 1], [1, 0]]
    assert "has 3 names, but the rows have 4" in refusal(content.replace('"', ""))


def test_rows_above_one_that_spills_over_are_no_titles(read):
    rows = ["tag,words,,", "good,hello there,,", "bad,buy this,,", "good,on my way,,"]
    rows += ["bad,act now,last chance,hurry", "good,sleep well,,", "bad,you have won,,"]
    assert read("\n".join(rows), layout="strings", text=1).n == 6


@pytest.mark.parametrize("first", ["hello, you,good", "hello you,"])
def test_a_faulty_first_row_is_no_title(refusal, first):
    rows = "".join(f"text number {i},{('good', 'bad')[i % 2]}\n" for i in range(8))
    assert "line 1" in refusal(f"{first}\n{rows}", layout="strings")


def test_a_row_of_totals_is_no_sample(refusal):
    assert "line 5 ('Total')" in refusal(
        "id,u,v\na,1,2\nb,2,4\nc,3,5\nTotal,6,11\n", task="regression"
    )


def test_a_dropped_row_brings_no_category(read):
    rows = ["n,fruit,label", "5,fig,a", "2,pear,a", "NA,plum,a", "4,fig,b", "7,pear,b", "3,kiwi,"]
    data = read("\n".join(rows), categorical="auto", missing="drop")
    assert data.digest == read("\n".join(rows[:3] + rows[4:6]), categorical="auto").digest


def test_spellings_make_no_new_category(read, write):
    content = csv(u=U[:6], c=["fig", "Pear", "FIG ", "Fig.", "pear", "\uff50ear"], y=TWO[:6])
    data = read(content, categorical="auto")
    assert data.X[:, 1:].tolist() == [[1, 0], [0, 1], [1, 0], [1, 0], [0, 1], [0, 1]]
    new = load_rows(write("u,c\n1,PEAR\n2,\uff46ig\n", "new.csv"), data.schema)
    assert new.X[:, 1:].tolist() == [[0, 1], [1, 0]]
    assert read(content, verbatim="c").d == 7


@pytest.mark.parametrize(
    ("cells", "count"), [("A a B b", 4), ("AA Aa aa AA", 3), ("y Y n N", 2), ("A \uff21 a B", 3)]
)
def test_case_tells_short_codes_apart(read, cells, count):
    assert read(csv(c=cells.split() * 10, y=OTHER_TWO), categorical="auto").d == count


def test_a_stored_schema_keeps_its_reading_of_categories(write):
    columns = [{"name": "c", "role": "category", "categories": ["Fig", "fig", "pear"]}]
    stored = {"labels": [0, 1], "width": 3, "layout": "features", "columns": columns}
    schema = Schema.from_json(stored | {"classes": [], "positives": [], "index_base": None})
    rows = load_rows(write("c\nFig\nfig\nFIG\nPEAR\n\uff50ear\npear.\n"), schema)
    assert rows.X.tolist() == [[1, 0, 0], [0, 1, 0], [0] * 3, [0, 0, 1], [0] * 3, [0] * 3]


@pytest.mark.parametrize("n", [6, N])
def test_names_and_dates_are_no_categories(refusal, n):
    days = [f"2023-03-{i % 12 + 1:02}" for i in range(n)]
    content = csv(who=[f"guest {i}" for i in range(n)], since=days, u=U[:n], left=TWO[:n])
    assert pasted(refusal(content, categorical="auto")) == {"drop": ["who", "since"]}


@pytest.mark.parametrize("repeats", [1, 20])
def test_na_may_be_a_category(read, refusal, write, repeats):
    head, _, rows = csv(area=np.array(["EU", "NA", "SA"])[THREE], u=U, label=TWO).partition("\n")
    content = f"{head}\n{rows * repeats}"
    assert "verbatim=area" in refusal(content, categorical="auto")
    assert "verbatim=area" in " ".join(read(content, categorical="auto", missing="drop").notes)
    data = read(content, verbatim="area", missing="drop")
    assert (data.n, data.schema.columns[0].categories) == (N * repeats, ("EU", "NA", "SA"))
    assert load_rows(write("area,u\nNA,2\n", "new.csv"), data.schema).X.tolist() == [[0, 1, 0, 2]]


def test_test_labels_may_end_in_a_full_stop(read, write):
    schema = read("20, 3, poor\n33, 4, poor\n47, 9, rich\n58, 8, rich\n").schema
    test = load_test(write("|a remark\n21, 2, poor.\n50, 9, rich.\n", "test"), schema)
    assert test.y.tolist() == [-1, 1]


def test_one_message_lists_all_that_a_table_needs(read, refusal):
    content = csv(
        GuestId=np.arange(N) + 1,
        Saved=TWO,
        Deck=THREE + 1,
        **{"Full name": [f"Doe, Mx. {i}" for i in range(N)]},
        Sex=np.array(["female", "male"])[OTHER_TWO],
        Age=np.where(np.arange(N) % 7, 30 + 9 * U, np.nan),
        Ticket=[f"PC {i}" if i % 4 == 0 else 900 + i for i in range(N)],
        Cabin=[None if i % 5 else f"C{i % 3}" for i in range(N)],
        Port=[None, *np.array(list("CQS"))[THREE[1:]]],
    )
    keys = pasted(refusal(content))
    drop = ["3", "Ticket", "Cabin"]
    assert keys == {"label": "Saved", "drop": drop, "categorical": "auto", "missing": "impute"}
    assert read(content, **keys).X.shape == (N, 8)
    assert pasted(refusal(content, drop="Deck", label="Saved"))["drop"] == ["Deck", *drop]


def test_free_text_is_sent_to_the_string_kernel(refusal):
    assert "kernel=string" in refusal(csv(text=[f"note {i}" for i in range(N)], label=TWO))


@pytest.mark.parametrize("pair", ["0x10:2", "0X1F:2", "1_0:2", "-0:2", "16:0x2"])
@pytest.mark.parametrize("before", [1, 400])
def test_libsvm_numbers_are_decimal_at_every_length(refusal, pair, before):
    message = refusal("-1 1:0.5 2:0.25\n" * before + f"1 {pair}\n")
    assert re.search(f"line {before + 1}: .*'{pair}'", message)


def test_ten_classes_of_pixels_need_no_key(public_data):
    assert load_data(public_data / "mnist_5k.csv.gz", ReadOptions()).labels == tuple(range(10))
