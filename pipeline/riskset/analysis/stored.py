"""A fitted model as it is kept in the results, and as prediction reads it back.

The standardised coefficients are kept with their centres and scales, since the raw ones of a badly scaled column
would lose the digits of a prediction.
"""

import json

import numpy as np

from riskset.analysis.fitted import Fitted
from riskset.cohort.cohort import Cohort
from riskset.config.analysis import Model
from riskset.model.batch import Array


def definition(cohort: Cohort, fitted: Fitted) -> str:
    predictor, grid = fitted.fit.predictor, cohort.plan.grid
    factors = [cohort.factors[factor] for factor in fitted.plan.factors]
    return json.dumps(
        {
            "settings": fitted.plan.settings.model_dump(include=set(Model.model_fields)),
            "grid": {"width": grid.width, "breaks": grid.breaks, "calendar": grid.calendar},
            "intervals": [cohort.intervals.start, cohort.intervals[-1]],
            "live": predictor.design.live.tolist(),
            "present": {name: own.tolist() for name, own in fitted.fit.survey.present.items()},
            "factors": [
                {
                    "name": factor.name,
                    "is_text": factor.is_text,
                    "is_category": factor.is_category,
                    "binary": cohort.factor(factor.expression).binary,
                    "levels": factor.levels,
                    "knots": factor.knots,
                }
                for factor in factors
            ],
            "scales": {
                name: cohort.space.scales[name] for f in factors for name in f.names if not f.expression.of_time
            },
            "parameters": fitted.finite,
            "limits": fitted.fit.survey.limits,
            "coefficients": predictor.beta.tolist(),
        }
    )


def triangle(fitted: Fitted) -> Array:
    covariance = fitted.fit.covariance_for_tests
    return covariance[np.tri(len(covariance), dtype=bool)]
