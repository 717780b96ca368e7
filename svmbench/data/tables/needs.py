"""All that keeps a training table from loading, in one message that ends in keys to paste."""

import re

from svmbench.data.cells import is_amount, is_word, listed, shown
from svmbench.data.options import ReadOptions
from svmbench.data.schema import Role
from svmbench.data.tables.table import Table
from svmbench.errors import InputError

# Perhaps an id, as in customerid or order_no, but not as in paid or idle.
LIKE_ID = re.compile(
    r"#|index|level_0|row|case|obs|record|"
    r"id(?!le|ea).+|serial|(.*[_.-])?(key|code)|.*(no|nr|num|number|nummer|numero|номер|[号號호])\.?"
    r"|(?!.*(ac|pa|lip|gr|flu|hum|liqu|sol|val|o|\bb|_b)id$).+id"
)
_DATE = re.compile(r"(\d{1,4}[-/. 年](\d\d?|\w{3,9})[-/. 月]|\w{3,9} \d\d?,? )\d{1,4}([ T日].*)?")


def refuse_unready(
    table: Table, roles: list[Role], options: ReadOptions, rivals: list[int], texts: list[int]
) -> None:
    """`roles` take the first of `rivals` as the label, and the unnamed `texts` as categories."""
    findings: list[str] = []
    keys: dict[str, list[str]] = {}
    left = {j for j, role in enumerate(roles) if role in ("number", "category")}

    def need(finding: str, key: str, *values: str) -> None:
        findings.append(finding)
        given = getattr(options, key) if key in ("drop", "categorical", "verbatim") else ()
        own = [c if c in ("none", "auto") else table.key(table.find(c, key)) for c in given]
        keys.setdefault(key, own).extend(values)

    def drop(positions: list[int], why: str) -> None:
        if positions := [j for j in positions if j in left]:
            left.difference_update(positions)
            need(why.replace("{}", table.mention(*positions)), "drop", *map(table.key, positions))

    if len(rivals) > 1:
        finding = f"{table.mention(*sorted(rivals))} could each be the label (choose yours)"
        if roles[-1] == "number" and table.coded(len(roles) - 1).are_measurements():
            finding += ", unless svm=epsilon_svr is to predict the last column"
        need(finding, "label", table.key(rivals[0]))
    is_classified = "label" in roles and options.task == "classes" and not options.positive
    if is_classified and (fault := _label_fault(table, roles.index("label"))):
        need(*fault)
    numbers, names = [j for j, role in enumerate(roles) if role == "number"], table.folded_names
    if options.layout == "features" and "none" not in options.drop and table.n > 4:
        ids = [j for j in numbers if LIKE_ID.fullmatch(names[j]) and is_distinct(table, j)]
        drop(ids, "{} may be an id (none in drop= keeps it)")
    drop([j for j in texts if _names_rows(table, j)], "there are names, dates or free text in {}")
    unreadable = [j for j in numbers if not table.readings(j)]
    if mixed := [j for j in unreadable if _has_levels(table, j)]:
        finding = f"{table.why_not_numbers(mixed[0])}, or {table.mention(*mixed)} may be categories"
        need(finding, "categorical", *map(table.key, mixed))
    if faulty := [j for j in unreadable if j not in mixed]:
        drop(faulty, f"{table.why_not_numbers(faulty[0])}, or leave out {{}}")
    is_named = "auto" in options.categorical or left.isdisjoint(texts)
    if options.missing == "refuse" or (options.missing == "drop" and (findings or not is_named)):
        drop([j for j in sorted(left) if table.gaps(j, roles[j]).mean() > 0.5], "{}: mostly empty")
    if "drop" in keys and not left:
        findings.append("text needs kernel=string" if texts else "no other feature is left")
        raise InputError("; ".join(findings))
    if (texts := [j for j in texts if j in left]) and not is_named:
        finding = f"there is text in {table.mention(*texts)}, for categorical= or drop="
        need(finding, "categorical", "auto")
    if not findings:
        return
    used = (j for j, role in enumerate(roles) if j in left or role in ("label", "weight", "text"))
    if holed := [j for j in used if options.missing == "refuse" and table.gaps(j, roles[j]).any()]:
        hints = "".join(map(table.verbatim_hint, holed))
        way = "impute" if options.layout == "features" else "drop"
        need(f"values are missing in {table.mention(*holed)}{hints}", "missing", way)
    pasted = [f"{k}={v[0]}" if len(v) == 1 else f"{k}=[{','.join(v)}]" for k, v in keys.items()]
    raise InputError(f"{'; '.join(findings)}. It loads with: {' '.join(pasted)}")


def _label_fault(table: Table, position: int) -> tuple[str, str, str] | None:
    labels, is_text = table.classes(position), table.is_text(position)
    values = listed(map(shown, labels.values), 5)
    has = f"{table.mention(position)} has {len(labels.values):,} values ({values})"
    if len(labels.values) == 1 < table.n:
        raise InputError(
            f"{table.mention(position)} is {values} on every row, and an SVM needs two classes; "
            "name another column with label=, or use svm=one_class"
        )
    if labels.are_measurements() and is_text:
        raise InputError(f"{has}, so it holds no classes; name the label column with label=")
    if labels.are_measurements():
        return f"{has}: measurements, unless label= names classes elsewhere", "svm", "epsilon_svr"
    # A class of one row among well-filled ones is more often a slip than a class.
    lone, usual = labels.counts == 1, labels.counts[labels.counts > 1]
    is_slip = lone.any() and len(usual) > 1 and usual.min() > 2 and (is_text or len(lone) == 3)
    if not is_slip or position in table.verbatim:
        return None
    code = int(lone.argmax())
    where = f"{shown(labels.values[code])} is only on {table.where(labels.first_row(code))}"
    return f"{has}, and {where}; correct it, unless it is a class", "verbatim", table.key(position)


def is_distinct(table: Table, position: int) -> bool:
    """Whether each row has a whole number or a word of its own."""
    values = table.coded(position).values
    return len(values) == table.n > 2 and not any(isinstance(v, float) and v % 1 for v in values)


def _has_levels(table: Table, position: int) -> bool:
    """As 2, 3, 4 and "more" do, where one slip or a unit on every number does not."""
    coded = table.coded(position)
    is_few = len(coded.values) <= 10 and coded.counts.min() > 1
    return is_few and not any(map(is_amount, filter(is_word, table.spellings(position))))


def _names_rows(table: Table, position: int) -> bool:
    words = table.coded(position).merged()
    count, filled = len(words.values), words.counts.sum()
    are_dates = all(_DATE.fullmatch(str(value)) for value in words.values[:20])
    return count == filled > 3 or 2 * count > max(filled, 20) or (are_dates and count > 2)
