"""What a folder says of its study: the manifest, the config and the source of the plug-ins."""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

from svmbench import __version__
from svmbench.study.component import Component
from svmbench.study.folder import CONFIG, FORMAT, MANIFEST, Study, read_manifest
from svmbench.study.planning.plan import Plan
from svmbench.study.planning.request import Request
from svmbench.study.planning.stored import stored_config
from svmbench.study.provenance import provenance
from svmbench.study.snapshot import Snapshot


class Contents(NamedTuple):
    """`files` are by their path in the folder. `kept` names the solvers of earlier commands."""

    manifest: dict[str, Any]
    files: dict[str, bytes]
    kept: list[str]


def describe_study(request: Request, plan: Plan, command: str, jobs: int, folder: Path) -> Contents:
    """A request that differs from the folder's study in its solvers alone is added to it."""
    plugins = _plugins(request)
    manifest = {
        "svmbench_study": FORMAT,
        "command": command,
        "experiment": request.experiment,
        "description": request.description,
        "notes": plan.notes,
        "provenance": provenance(plan.data_hashes, request.cluster or jobs, plugins),
        "columns": plan.columns.all,
        "kernel_columns": plan.columns.kernel,
        "solver_columns": plan.columns.solver,
        "cases": plan.described,
        "refits": {},
        "runs": [run.id for run in plan.runs],
    }
    is_study = (folder / MANIFEST).exists() and (folder / CONFIG).exists()
    earlier = (folder / CONFIG).read_text("utf-8", "replace") if is_study else None
    config, files, kept = stored_config(request, earlier)
    if kept and not _grow(manifest, plan, Study(folder), kept):
        config, files, kept = stored_config(request, None)
    for target in (plugin.target for plugin in plugins):
        if isinstance(target, Snapshot) and target.script and target.script.is_file():
            files[f"plugins/{target.digest}/{target.script.name}"] = target.script.read_bytes()
    return Contents(manifest, files | {CONFIG: config.encode(errors="backslashreplace")}, kept)


def _plugins(request: Request) -> list[Component]:
    found = (
        component
        for case in request.cases
        for listed in (case["solver"], case["kernel"], *(m.values() for m in case["metrics"]))
        for component in listed
    )
    return list({c.code: c for c in found if isinstance(c, Component) and not c.built_in}.values())


def _grow(manifest: dict[str, Any], plan: Plan, earlier: Study, solvers: list[str]) -> bool:
    """Add the runs of these solvers, unless the same keys no longer pose the same problems."""
    rows = [row for row in earlier.rows if row["solver"] in solvers]
    problems = {plan.describe(run)["problem"] for run in plan.runs}
    versions = earlier.provenance["versions"]
    if versions["svmbench"] != __version__ or any(row["problem"] not in problems for row in rows):
        return False
    before, settings = read_manifest(earlier.folder), {row["setting"] for row in rows}
    for key in ("columns", "solver_columns"):
        manifest[key] = _merged(manifest[key], before[key])
    manifest["runs"] = [*(row["run"] for row in rows), *manifest["runs"]]
    manifest["refits"] = {key: run for key, run in before["refits"].items() if key in settings}
    captions = [(text, sorted(settings.intersection(keys))) for text, keys in before["cases"]]
    manifest["cases"] = [*(case for case in captions if case[1]), *manifest["cases"]]
    manifest["provenance"]["versions"] = versions | manifest["provenance"]["versions"]
    manifest["command"] = shlex.join(["python", "-m", "svmbench", f"experiment={earlier.folder}"])
    return True


def _merged(names: list[str], others: list[str]) -> list[str]:
    """Each of the `others` that is new goes after the one that it followed."""
    names, place = list(names), 0
    for name in others:
        if name not in names:
            names.insert(place, name)
        place = names.index(name) + 1
    return names
