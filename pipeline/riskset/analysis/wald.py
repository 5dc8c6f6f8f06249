"""Joint Wald tests: does a term matter, and does its effect change over time?"""

from collections.abc import Iterator
from math import erfc, exp, fsum, lgamma, log, nan, sqrt

import numpy as np

from riskset.analysis.fitted import Fitted
from riskset.analysis.tables import Table, from_rows
from riskset.engine.totals import Array
from riskset.glm.design import time_basis
from riskset.glm.identifiability import ALIASED, correlations, smallest_pivot
from riskset.glm.terms import Term, term_name


def chi_square_tail(statistic: float, df: int) -> float:
    """The finite series for whole degrees of freedom. Importing SciPy's would take longer than a small run."""
    if not statistic > 0:
        return 1.0 if statistic == 0 else nan
    half, powers = statistic / 2, (df / 2 - 1 - k for k in range(df // 2))
    series = fsum(exp(power * log(half) - half - lgamma(power + 1)) for power in powers)
    return min(series + erfc(sqrt(half)) * (df % 2), 1.0)


def term_tests_table(fitted: Fitted) -> Table:
    return from_rows(_tests(fitted))


def _tests(fitted: Fitted) -> Iterator[dict[str, object]]:
    terms = fitted.fit.problem.terms
    covariates = [tuple(factor for factor in term if not factor.of_time) for term in terms]
    for own in {frozenset(term): term for term in covariates if term}.values():
        containing = {number for number, other in enumerate(covariates) if set(own) <= set(other)}
        places = [k for k, parameter in enumerate(fitted.finite) if parameter.term in containing]
        if places:
            yield _test(fitted, own, "no_effect", places, np.eye(len(places)))
        exactly = {number for number in containing if set(own) == set(covariates[number])}
        places = [k for k in places if fitted.finite[k].term in exactly]
        if any(fitted.finite[k].of_time for k in places) and len(contrasts := _changes_over_time(fitted, places)):
            yield _test(fitted, own, "constant_over_time", places, contrasts)


def _changes_over_time(fitted: Fitted, places: list[int]) -> Array:
    """Contrasts that are all 0 exactly when each column's effect is the same in every interval."""
    contrasts = []
    for column in dict.fromkeys(fitted.finite[k].of_spell for k in places):
        own = [at for at, k in enumerate(places) if fitted.finite[k].of_spell == column]
        basis = time_basis([fitted.finite[places[at]] for at in own], fitted.fit.problem.space)
        basis = basis[basis.any(axis=1) & fitted.fit.predictor.design.live]
        sizes = np.linalg.norm(basis, axis=0)
        _, values, directions = np.linalg.svd((basis - basis.mean(axis=0)) / sizes, full_matrices=False)
        rows = np.zeros(((values > 1e-9).sum(), len(places)))
        rows[:, own] = directions[: len(rows)] * sizes
        contrasts.append(rows)
    return np.vstack(contrasts)


def _test(fitted: Fitted, term: Term, hypothesis: str, places: list[int], contrasts: Array) -> dict[str, object]:
    covariance = contrasts @ fitted.covariance_for_tests[np.ix_(places, places)] @ contrasts.T
    scaled, roots = correlations(covariance)
    z = contrasts @ fitted.estimates[places] / roots
    statistic = float(z @ np.linalg.solve(scaled, z)) if smallest_pivot(scaled) > ALIASED else nan
    return {
        "term": term_name(term),
        "hypothesis": hypothesis,
        "statistic": statistic,
        "df": len(z),
        "p_value": chi_square_tail(statistic, len(z)),
    }
