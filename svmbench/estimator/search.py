"""scikit-learn's grid search, with the folds and the Cs of one kernel solved together."""

import warnings
from collections import Counter
from numbers import Integral, Real
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn import get_config, model_selection
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import indexable

from svmbench.compute.jit import interruptible
from svmbench.errors import InputError
from svmbench.estimator.parameters import RULES, Rule, check_parameters
from svmbench.estimator.scores import Outcome, Scoring, tabulate
from svmbench.estimator.trials import Trials, configured

_RULES: dict[str, Rule] = {
    "verbose": RULES["verbose"],
    "return_train_score": RULES["shrinking"],
    "refit": (
        "True, False, a scorer's name or a function",
        lambda refit: isinstance(refit, bool | np.bool_ | str) or callable(refit),
    ),
    "error_score": (
        "'raise' or a number",
        lambda score: isinstance(score, Real) or score == "raise",
    ),
}


class GridSearchCV(model_selection.GridSearchCV):  # type: ignore[misc]
    """scikit-learn's search, for our estimators, bare or as the last step of a `Pipeline`.

    Every fit is certified as a cold one is. `n_jobs` and `pre_dispatch` have no effect, since the
    solver's own threads use every core.
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """`groups` goes to the splitter, and the other `params` to the estimator's `fit`."""
        check_parameters(vars(self), _RULES)
        groups = params.pop("groups", None)
        if params and get_config()["enable_metadata_routing"]:
            raise InputError("metadata is not routed here; use scikit-learn's GridSearchCV")
        settings = list(model_selection.ParameterGrid(self.param_grid))
        candidates = [configured(self.estimator, setting) for setting in settings]
        X, y, groups = indexable(X, y, groups)
        splitter = model_selection.check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, groups))
        if not splits or not candidates:
            raise InputError("there is nothing to fit: cv gives no split, or the grid no setting")
        scoring = Scoring(candidates[0], self.scoring, self.error_score)
        if scoring.names:
            self._deciding(scoring.names)

        trials = Trials(X, y, params, splits, scoring, self.return_train_score)
        with interruptible():
            outcomes = self._outcomes(trials, settings, candidates)
        self.n_splits_, self.scorer_ = len(splits), scoring.given
        self.multimetric_ = bool(scoring.names)
        self.cv_results_ = tabulate(settings, outcomes, scoring, self.return_train_score)
        if self.refit or not self.multimetric_:
            self._choose(self._deciding(scoring.names) if scoring.names else "score")
        if self.refit:
            start = perf_counter()
            best = clone(candidates[self.best_index_])
            self.best_estimator_, self.refit_time_ = (
                best.fit(X, y, **params),
                perf_counter() - start,
            )
            self.__dict__.pop("feature_names_in_", None)
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_
        return self

    def _outcomes(
        self, trials: Trials, settings: list[dict[str, Any]], candidates: list[Any]
    ) -> list[list[Outcome]]:
        """A row a setting, and a column a split."""
        folds, found, start = len(trials.splits), {}, perf_counter()
        total = folds * len(settings)
        if self.verbose:
            print(f"Searching {len(settings)} settings by {folds} folds: {total} fits", flush=True)
        for done, (place, fold, outcome) in enumerate(trials.run(settings, candidates), 1):
            found[place, fold] = outcome
            if self.verbose > 1 or (self.verbose and 20 * done // total > 20 * (done - 1) // total):
                where = f"fold {fold + 1} of {settings[place]}: {outcome.error or outcome.test}"
                print(f"[{done}/{total}, {perf_counter() - start:.1f} s] {where}", flush=True)
        if errors := Counter(outcome.error for outcome in found.values() if outcome.error):
            causes = "; ".join(f"{count} with {error}" for error, count in errors.items())
            if errors.total() == total:
                raise InputError(f"All the {total} fits failed: {causes}")
            warnings.warn(
                f"{errors.total()} fits failed, of {total}, and score {self.error_score}: {causes}",
                FitFailedWarning,
                stacklevel=3,
            )
        return [[found[place, fold] for fold in range(folds)] for place in range(len(settings))]

    def _deciding(self, names: list[str]) -> Any:
        """Of several scores, the one that `refit` names."""
        if self.refit and not callable(self.refit) and self.refit not in names:
            raise InputError(f"refit must be one of {names}, a function or False, not {self.refit}")
        return self.refit

    def _choose(self, score: str) -> None:
        results = self.cv_results_
        if callable(self.refit):
            best = self.refit(results)
            if not (isinstance(best, Integral) and best in range(len(results["params"]))):
                raise InputError(f"refit must return the place of a setting, not {best!r}")
        else:
            best = results[f"rank_test_{score}"].argmin()
            self.best_score_ = results[f"mean_test_{score}"][best]
        self.best_index_, self.best_params_ = best, results["params"][best]
