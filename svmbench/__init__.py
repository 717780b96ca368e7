"""Certified comparisons of support vector machine solvers, and a fast exact SVM."""

from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.3.0"

# In a checkout, solvers/, configs/ and experiments/ lie beside the package, not in it.
_root = Path(__file__).resolve().parent.parent
if (_root / "pyproject.toml").is_file() and (_root / "solvers").is_dir():
    __path__.append(str(_root))

# Public names load on first use, so that `import svmbench` costs nothing.
_PUBLIC = {
    "errors": ["InputError", "Unsupported"],
    "kernels.functions": [
        "Custom",
        "Gaussian",
        "Linear",
        "Polynomial",
        "Precomputed",
        "Sigmoid",
        "Subsequence",
    ],
    "kernels.convexity": ["Check"],
    "kernels.gram": ["Gram"],
    "kernels.build": ["check_psd", "make_gram"],
    "core.problem": ["Problem"],
    "core.protocol": ["Limits", "Solution", "Status"],
    "core.backend": ["Solver"],
    "core.control": ["Control"],
    "core.certificate": ["Certificate"],
    "core.certifying": ["certify"],
    "learning.model": ["Model"],
    "learning.formulations": ["FORMULATIONS"],
    "core.lookup": ["make_solver"],
    "learning.result": ["Result"],
    "learning.training": ["solve", "train"],
    "estimator.search": ["GridSearchCV"],
    "study.folder": ["Study", "load"],
    "api": ["run"],
    "estimator": ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM"],
    "study.models.scikit": ["to_sklearn"],
    "study.models": ["SavedModel", "export_libsvm", "load_model", "predict", "save_model"],
    "results.frames": [
        "kkt_table",
        "objective_table",
        "performance_profile",
        "pivot",
        "runtime_table",
        "shifted_geometric_means",
        "time_ratios",
        "time_to_accuracy",
    ],
    "results.plots": [
        "plot_accuracy",
        "plot_boundary",
        "plot_convergence",
        "plot_margin",
        "plot_profile",
        "plot_runtime",
        "plot_speedup",
        "plot_support_vectors",
    ],
    "results.teaching": ["point_table", "smo_steps"],
    "results.report": ["write_report"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'svmbench' has no attribute {name!r}")
    return getattr(import_module(f"svmbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
