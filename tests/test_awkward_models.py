"""Outliers, clashing names and formulas at the edge of what can be fitted."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import riskset
from reference.examples import results_of


@pytest.fixture
def people():
    rng, n = np.random.default_rng(0), 300
    frame = pd.DataFrame({"id": range(n), "x": rng.normal(size=n), "b": rng.integers(0, 2, n)})
    lost = rng.exponential(6 * np.exp(-0.5 * frame.x))
    return frame.assign(
        exit=np.minimum(lost, 4), status=np.where(lost < 4, "lost", "done"), g=rng.choice(["A", "B"], n)
    )


def run(people, formula, followup=(), history=(), **model):
    keys = {"id": "id", "exit": "exit", "status": "status", "censored": ["lost"], "other": ["done"]}
    config = {"followup": {"source": people, **keys, **dict(followup)}, "intervals": {"width": 1}}
    return results_of(config | {"history": dict(history), "model": {"formula": formula, **model}})


def estimates(results):
    return results.coefficients.set_index("term").estimate


@pytest.mark.parametrize(("x", "exit", "status"), [(99999999, 0.5, "lost"), (-1e7, 4, "done")])
def test_an_outlier_that_agrees_with_its_outcome_is_no_separation(people, x, exit, status):
    without = run(people[1:], "x")
    people.loc[0, ["x", "exit", "status"]] = [x, exit, status]
    expected = smf.logit("censored ~ C(t) + x", without.risk_set).fit(disp=0).params["x"]
    assert estimates(run(people, "x"))["x"] == pytest.approx(expected, rel=1e-6)


def test_firth_does_not_stop_at_the_peak_that_an_outlier_makes(people):
    expected = estimates(run(people[1:], "x", penalty="firth"))["x"]
    people.loc[0, ["x", "exit", "status"]] = [-1e4, 4, "done"]
    assert estimates(run(people, "x", penalty="firth"))["x"] == pytest.approx(expected, rel=1e-6)


def test_the_zeros_of_a_column_at_a_limit_have_a_row_of_their_own(people):
    people.loc[people.b == 0, "status"] = "done"
    found, rest = estimates(run(people, "b + x")), estimates(run(people[people.b == 1], "x"))
    assert found["b[0]"] == -np.inf
    assert np.isnan(found["b"])
    assert found[rest.index].tolist() == pytest.approx(rest.tolist())


def test_a_spline_stands_in_for_its_linear_term(people):
    assert estimates(run(people, "rcs(x, 3) + x*g")).index[4:].tolist() == [
        "rcs(x, 3)[1]",
        "rcs(x, 3)[2]",
        "g[B]",
        "x:g[B]",
    ]
    assert estimates(run(people, "x*t", baseline="rcs(t, [1, 2, 4])")).index[3:].tolist() == ["x", "x:t"]


def test_without_censoring_even_coinciding_knots_give_hazard_zero(people):
    assert run(people.assign(status="done"), "rcs(b, 3)").hazards.hazard.max() == 0


def test_the_entry_is_known_although_exit_reads_it(people):
    results = run(people, "b", {"entry": "b", "exit": "b + exit"})
    assert results.risk_set.groupby("b").t.min().tolist() == [1, 2]


def test_small_integers_do_not_overflow_and_any_letter_case_matches(people):
    results = run(people.assign(Âge=np.int8(100)), None, history={"square": "âge * âge"})
    assert set(results.risk_set.square) == {10_000}


@pytest.mark.parametrize("level", ["Other (mixed race)", "[5, 10)", "a:t", " x]"])
def test_given_coefficients_match_any_level_in_any_order_of_factors(level):
    coefficients = {"t[1]": 0, f"g[{level.strip()}]": np.log(3), "x:t": 0}
    paths = {"id": [1, 2], "t": [1, 1], "g": [level, "A"], "x": [1, 1]}
    assert riskset.predict(
        {"formula": "g + t:x", "coefficients": coefficients}, paths
    ).hazard.tolist() == pytest.approx([0.75, 0.5])


def test_given_rates_need_the_length_of_an_interval():
    model, path = {"link": "exponential", "coefficients": {"intercept": np.log(0.1)}}, {"id": [1], "t": [1]}
    with pytest.raises(riskset.ConfigError, match="interval_length"):
        riskset.predict(model, path)
    assert riskset.predict(model | {"interval_length": 2}, path).hazard[0] == pytest.approx(1 - np.exp(-0.2))


def test_an_id_under_another_name_is_refused_as_a_category(people):
    with pytest.raises(riskset.ConfigError, match="300 levels for 300 people"):
        run(people.assign(record="r" + people.id.astype(str)), "record")


def test_too_many_intercepts_are_refused_before_any_row_is_expanded(people):
    with pytest.raises(riskset.ConfigError, match=r"8,000 intervals.*intervals\.width"):
        run(people.assign(exit=people.exit * 2000), "total", history={"total": "sum(x) OVER past"})
