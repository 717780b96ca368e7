"""The commands that work on saved studies and models: `report`, `predict` and `export`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from svmbench.errors import InputError
from svmbench.kernels.functions import Custom
from svmbench.results.words import describe
from svmbench.study import models
from svmbench.study.folder import Study, is_part_of_a_study, model_path
from svmbench.study.paths import user_path
from svmbench.study.planning.configs import Configs
from svmbench.study.planning.keys import nearest
from svmbench.study.planning.overrides import from_arguments
from svmbench.study.planning.request import resolve

_READING = ("label", "encoding", "missing", "header", "decimal")
_PATHS = ("model", "data", "output", "ranges")
_LUCKIEST = (
    "An earlier svmbench chose this setting by one seed or solver, and another is better in the "
    "mean. Run the study again to refit that one."
)


def report(words: list[str]) -> None:
    keys = [word for word in words if "=" in word and not user_path(word).exists()]
    folders = [word for word in words if word not in keys]
    output = _keys("report", keys, optional=("output",)).get("output")
    if not folders:
        raise InputError("report needs a study's folder: report FOLDER [FOLDER ...]")
    _require_apart(output)
    show_report(folders, output and user_path(output))


def show_report(folders: list[str], output: Path | None = None) -> None:
    from svmbench.results.report import write_report

    print(f"Report: {write_report(folders, output)}")


def predict(words: list[str]) -> None:
    """Without `output=` the predictions go to standard output, and all else to standard error."""
    keys = _keys("predict", words, ("model", "data"), ("output", "kernel", *_READING))
    path, output = _model_file(keys["model"]), keys.get("output")
    saved = models.load_model(path)
    _require_apart(output, path, keys["data"], trained=saved)
    reading = {key: keys[key] for key in _READING if key in keys}
    if given := from_arguments(word for word in words if word.startswith("kernel")):
        if not isinstance(saved.model.kernel, Custom) or "kernel" not in given:
            raise InputError("the model holds its kernel; give kernel= only for one of your own")
        kernel = resolve(given, Configs()).cases[0]["kernel"][0]
        with kernel.importable():
            saved = models.load_model(path, getattr(kernel.kernel(), "function", None))
            prediction = models.predict(saved, keys["data"], **reading)
    else:
        prediction = models.predict(saved, keys["data"], **reading)
    lines = [*prediction.notes, *_scores(prediction)]
    if output is None:
        sys.stdout.write(prediction.to_csv().replace("\r\n", "\n"))
        print(*lines, sep="\n", file=sys.stderr)
    else:
        prediction.write(output)
        print(*lines, f"Wrote {output}", sep="\n")


def export(words: list[str]) -> None:
    """To a model file that stands alone if its name ends in .npz, and else to LIBSVM's format."""
    keys = _keys("export", words, ("model", "output"), ("ranges",))
    path, output, ranges = _model_file(keys["model"]), keys["output"], keys.get("ranges")
    saved = models.load_model(path)
    _require_apart(output, path, trained=saved)
    _require_apart(ranges, path, output, trained=saved)
    if not output.lower().endswith(".npz"):
        notes = models.export_libsvm(saved, output, ranges)
    elif ranges is None:
        notes = []
        models.save_model(saved, output)
    else:
        raise InputError("ranges= is for LIBSVM's format; an .npz file holds its own scaling")
    print(*notes, f"Wrote {output}", sep="\n")


def _scores(prediction: models.Prediction) -> Iterator[str]:
    count = prediction.predicted
    if prediction.outliers is not None:
        yield f"Outliers: {prediction.outliers / count:.3%} ({prediction.outliers:,} of {count:,})"
    if prediction.accuracy is not None:
        yield f"Accuracy: {prediction.accuracy:.3%} ({prediction.correct:,} of {count:,})"
    if prediction.rmse is not None:
        r2 = "" if prediction.r2 is None else f"; R squared: {prediction.r2:.4f}"
        yield f"RMSE: {prediction.rmse:.6g}{r2}"


def _model_file(given: str) -> Path:
    path = user_path(given)
    if not path.is_dir():
        return path
    study = Study(path)
    row = study.best_run()
    machine = () if row["svm"] == "c_svc" else ("svm", "nu", "epsilon")
    keys = ("solver", *machine, "multiclass", "kernel", *study.kernel_columns, "C")
    setting = {key: row.get(key) for key in keys}
    refitted = ", refitted on all training rows" if row.get("cv") else ""
    print(f"Model: {describe(setting)} ({row['status']}{refitted})", file=sys.stderr)
    for score in study.best.values():
        if row["setting"] in {each["setting"] for each in score.rows}:
            print(f"Chosen for its {score.noun} of {score}", file=sys.stderr)
        else:
            print(_LUCKIEST, file=sys.stderr)
    return model_path(path, row["run"])


def _require_apart(
    output: str | None, *inputs: str | Path, trained: models.SavedModel | None = None
) -> None:
    if output is None:
        return
    written = user_path(output).resolve()
    # A model knows the files that it was trained and tested on by their names alone.
    names = [Path(str(trained.about.get(key))).name for key in ("data", "test")] if trained else []
    is_read = written in [user_path(each).resolve() for each in inputs]
    if is_read or is_part_of_a_study(written) or (written.name in names and written.is_file()):
        raise InputError(f"writing to {output} would overwrite an input; choose another file")


def _keys(
    command: str, words: list[str], required: tuple[str, ...] = (), optional: tuple[str, ...] = ()
) -> dict[str, Any]:
    known, keys = (*required, *optional), {}
    for word in words:
        key, equals, text = word.partition("=")
        if not equals:
            usage = " ".join(f"{name}=PATH" for name in required)
            raise InputError(f"cannot read {word!r}; write {command} {usage}, and quote spaces")
        values = [text] if key in _PATHS and text else next(iter(from_arguments([word]).values()))
        if ("kernel" if key.startswith("kernel.") else key) not in known:
            hint = nearest(key, known)
            raise InputError(f"{command} has no key {key!r}; {hint}it takes {', '.join(known)}")
        if len(values) != 1:
            raise InputError(f"{command} takes one value of {key}")
        keys[key] = values[0]
    if absent := [key for key in required if key not in keys]:
        raise InputError(f"{command} needs {absent[0]}=PATH")
    return keys
