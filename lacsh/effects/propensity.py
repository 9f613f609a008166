"""Who gets which dose: lacsh's own models of it, and the user's."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from lacsh.effects.regression import Regression
from lacsh.effects.ridges import Ridges
from lacsh.errors import InputError

RIDGE = 0.16  # a normal prior with an sd of 2.5 on each standardised slope, so that no chance reaches 0 or 1
PENALTIES, ONE_ADJUSTER = (10, 100, 1000, 10_000, np.inf), 20
FOLDS = 5


def chance_of_yes(yes: np.ndarray, X: np.ndarray) -> np.ndarray:
    """A logistic regression on an intercept and standardised columns."""
    slopes, ridge = np.zeros(X.shape[1]), RIDGE * (np.arange(X.shape[1]) > 0)
    for _ in range(100):
        chance = special.expit(X @ slopes)
        information = (X.T * chance * (1 - chance)) @ X + np.diag(ridge)
        step = np.linalg.solve(information, (yes - chance) @ X - ridge * slopes)
        slopes += step / max(1, np.abs(step).max())  # Newton's method overshoots near separation
        if np.abs(step).max() < 1e-9:
            break
    return special.expit(X @ slopes)


def expected(x: np.ndarray, plain: np.ndarray, shapes: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """A standardised dose's regression on the adjusters, and on all their shapes or those of one."""
    loose = [np.full(len(owners), penalty) for penalty in PENALTIES]
    loose += [np.where(owners == owner, ONE_ADJUSTER, np.inf) for owner in np.unique(owners)]
    penalties = np.c_[np.zeros((len(loose), plain.shape[1])), loose]
    regression = Regression(np.c_[plain, shapes][:, None], x[:, None, None], penalties[0] > 0)
    ridges = Ridges(regression, penalties)
    m = regression.X[:, 0] @ ridges.mean(ridges.chances())
    if len(np.unique(x)) > 2:
        return m
    return np.ptp(x) * chance_of_yes(x > 0, np.c_[plain, m])


def cross_fitted(model: Any, adjusters: pd.DataFrame, dose: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each row's dose as the user's model predicts it from other units. `units` numbers each row's.

    A flexible model would reproduce the doses that it was fitted to, and leave nothing to learn from.
    """
    if not (hasattr(model, "fit") and hasattr(model, "predict")) or isinstance(model, type):
        raise InputError(
            "propensity must be an object with fit(adjusters, dose) and predict(adjusters), such as a "
            f"scikit-learn estimator, not {type(model).__name__}."
        )
    values, found = np.unique(dose), np.empty(len(dose))
    classifies = len(values) == 2 and hasattr(model, "predict_proba")
    target = (dose == values[1]).astype(int) if classifies else dose
    for fold in np.unique(units % FOLDS):
        held, fresh = units % FOLDS == fold, copy.deepcopy(model)
        fresh.fit(adjusters[~held], target[~held])
        if classifies:
            predicted = np.asarray(fresh.predict_proba(adjusters[held])) @ values
        else:
            predicted = np.ravel(fresh.predict(adjusters[held]))
        if len(predicted) != held.sum() or not np.isfinite(predicted).all():
            raise InputError(
                "The propensity model must predict one finite dose for each row of the adjusters."
            )
        found[held] = predicted
    return found
