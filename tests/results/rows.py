"""Rows of a study, written by hand."""


def row(solver, seconds=1.0, status="optimal", objective=10.0, gap=1e-7, **keys):
    answered = status not in ("failed", "unsupported", "not_separable")
    return {
        "data": "toy",
        "n": 100,
        "d": 3,
        "kernel": "rbf",
        "C": 1.0,
        "solver": solver,
        "fold": None,
        "repeat": 0,
        "status": status,
        "message": "",
        "gap_tol": 1e-6,
        "objective": objective if answered else None,
        "dual_objective": objective * (1 - gap) if answered else None,
        "gap": gap if answered else None,
        "seconds": seconds if answered else None,
        **keys,
    }
