"""The optimum by a road that shares no solver code with ours."""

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
