"""The solver with a response, row weights and unit scores other than a censoring model's."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

from reference.examples import study
from reference.simulated import informative_cohort
from riskset.config.load import load_config
from riskset.glm.fit import fit
from riskset.glm.reweighting import Reweighted
from riskset.glm.sums import scores_of
from riskset.plan.inputs import open_inputs
from riskset.risksets.cohort import prepare
from riskset.risksets.risk_sets import build_risk_sets, workspace

LINKS = {"logit": sm.families.links.Logit(), "cloglog": sm.families.links.CLogLog()}


def weight_of(person, t):
    return (1 + (person + 2 * t) % 4) / 2


def with_deaths(batch):
    weights = weight_of(batch.by_row(batch.person), batch.intervals)
    return replace(batch, facts={**batch.facts, "died": (batch.outcome < 0).astype(np.int8)}, row_weights=weights)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("link", LINKS)
def test_a_weighted_regression_of_the_event_is_statsmodels(link):
    people = informative_cohort()
    config = load_config(study(people, model={"formula": "x + site", "link": link}, weights={}))
    with workspace(config) as work:
        cohort = prepare(work, build_risk_sets(work, open_inputs(work.db, config)).checked())
        problem, batches = cohort.problem(cohort.plan.models[0]), Reweighted(cohort.batches, with_deaths)
        problem = replace(problem, response=replace(problem.response, ones="died"))
        found = fit(batches, problem, lambda _: None)
        (scores,) = batches.total(lambda batch: [scores_of(batch, found.predictor)])
    design = found.predictor.design
    influences = design.to_raw(found.covariance_model @ scores.T)[design.as_written]

    rows = people.loc[people.index.repeat(np.ceil(people.exit))].reset_index(drop=True)
    rows["t"] = rows.groupby("id").cumcount()
    rows["died"] = (rows.status == "died") & (rows.t + 1 == np.ceil(rows.exit))
    x = pd.concat([pd.get_dummies(rows.t), rows.x, pd.get_dummies(rows.site, drop_first=True)], axis=1).astype(float)
    model = sm.GLM(rows.died, x, sm.families.Binomial(LINKS[link]), var_weights=weight_of(rows.id + 1, rows.t))
    expected = model.fit(tol=1e-13)
    by_person = pd.DataFrame(model.score_obs(expected.params)).groupby(rows.id.to_numpy()).sum()
    by_person = by_person.reindex(people.id, fill_value=0) @ expected.normalized_cov_params.to_numpy()

    assert design.to_raw(found.predictor.beta[:, None])[design.as_written, 0] == approx(expected.params, abs=1e-6)
    assert approx(by_person.to_numpy(), abs=1e-6) == influences.T
    assert found.covariance == approx(
        found.covariance_model @ scores.T @ scores @ found.covariance_model * found.units / (found.units - 1)
    )
