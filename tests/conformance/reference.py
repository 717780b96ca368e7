"""The optimum by a road that shares no solver code with ours."""

import cvxopt
import numpy as np
from sklearn.svm import SVC


def reference_optimum(K, y, C):
    """LIBSVM finds which multipliers are free; the KKT equations then give them exactly."""
    kept = C > 0
    K, y, C = K[np.ix_(kept, kept)], y[kept], np.minimum(C[kept], 1e9)
    svc = SVC(kernel="precomputed", tol=1e-9).fit(K, y, sample_weight=C)
    beta = np.zeros(len(y))
    beta[svc.support_] = svc.dual_coef_[0]
    free = (beta != 0) & (abs(beta) < C)
    ones = np.ones((free.sum(), 1))
    system = np.block([[K[np.ix_(free, free)], ones], [ones.T, 0]])
    beta[free] += np.linalg.lstsq(system, np.append((y - K @ beta)[free], -beta.sum()))[0][:-1]
    return beta @ y - beta @ K @ beta / 2


def family_optimum(formulation, K, y, C, weights):
    """Each machine's dual as its own paper writes it, by cvxopt's general QP solver."""
    kept, name = weights > 0, formulation.name
    bias, loss = getattr(formulation, "bias", "free"), getattr(formulation, "loss", "hinge")
    K, y, weights = K[np.ix_(kept, kept)] + (bias == "penalised"), y[kept], weights[kept]
    ones, bounds = np.ones(len(y)), weights * (C if formulation.uses_C else 1)
    total = getattr(formulation, "nu", 0) * bounds.sum()
    if name.endswith("svr"):
        Q, bounds, signs = np.block([[K, -K], [-K, K]]), np.tile(bounds, 2), np.append(ones, -ones)
        gain = np.append(y, -y) - getattr(formulation, "epsilon", 0)
    else:
        signs = ones if name == "one_class" else y
        Q, gain = K * np.outer(signs, signs), ones * (name == "c_svc")
    equations = [(signs, 0.0)] * (bias == "free" and name != "one_class")
    equations += [(abs(signs), total)] * bool(total)
    G, h = -np.eye(len(Q)), np.zeros(len(Q))
    if loss == "hinge":
        G, h = np.vstack([G, -G]), np.append(h, bounds)
    else:
        Q = Q + np.diag(0.5 / bounds)
    arrays = [Q, -gain, G, h, *map(np.array, zip(*equations, strict=True))]
    options = {"show_progress": False, "abstol": 1e-11, "reltol": 1e-12, "feastol": 1e-11}
    return -cvxopt.solvers.qp(*map(cvxopt.matrix, arrays), options=options)["primal objective"]
