"""Holding a run's tables against the reference, or against another run's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import t as student

import riskset
from reference.curve import curve
from reference.fit import Refusal
from reference.history import windows_of
from reference.questions import ask_after_fitting, ask_before_fitting
from reference.risk_sets import people_of, person_periods
from reference.weights import fit_causes, path_product, sampling_weights, weights_of
from riskset.errors import ModelError, RisksetError

RISKS = ["risk_unweighted", "risk"]
# The tables that hold results, each with the columns that identify a row.
KEYS = {
    "risk_set": ["id", "t"],
    "model_hazards": ["model", "id", "t"],
    "model_intervals": ["model", "t"],
    "model_coefficients": ["model", "term"],
    "model_covariance": ["model", "term", "other_term"],
    "model_fit": ["model"],
    "model_term_tests": ["model", "term", "hypothesis"],
    "model_calibration": ["model", "kind", "variable", "position", "first_t"],
    "measurement_ages": ["variable", "t"],
    "exclusions": ["reason"],
    "weights": ["id", "t"],
    "weight_summary": ["kind", "t"],
    "truncation": ["kind"],
    "balance": ["variable", "t"],
    "survival": ["event", "t"],
    "survival_by_group": ["level", "event", "t"],
    "survival_contrasts": ["level", "event", "t"],
    "findings": ["code", "model", "message"],
}


def assert_same_results(one, other):
    with one.connect(), other.connect():
        assert set(one.tables) == set(other.tables)
        for name in KEYS.keys() & set(one.tables):
            left, right = (
                own.pandas(name).drop(columns="iterations", errors="ignore").sort_values(KEYS[name], ignore_index=True)
                for own in (one, other)
            )
            pd.testing.assert_frame_equal(left, right, rtol=1e-9, atol=1e-9, obj=name)


def assert_close(got, expected, columns, what):
    for name in columns:
        found, wanted = (frame[name].to_numpy(float, na_value=np.nan) for frame in (got, expected))
        assert_allclose(found, wanted, rtol=1e-6, atol=1e-8, err_msg=f"{what}.{name}")


def aligned(got, expected, keys=("id", "t")):
    got, expected = (frame.sort_values(list(keys), ignore_index=True) for frame in (got, expected))
    assert got[list(keys)].to_numpy().tolist() == expected[list(keys)].to_numpy().tolist()
    return got, expected


def of_model(results, name, model):
    table = results.pandas(f"model_{name}")
    return table[table.model == model]


def check_risk_set(results, config, rows):
    got, expected = aligned(results.pandas("risk_set"), rows[rows.in_risk_set])
    measured = [column for section in config.get("measurements", []) for column in section["columns"]]
    assert_close(got, expected, ["censored", *measured, *windows_of(config), *config.get("history", {})], "rows")


def check_coefficients(results, name, fit, firth):
    got = of_model(results, "coefficients", name).set_index("term")
    finite = np.isfinite(got.estimate.astype(float))
    assert finite.sum() == fit.n_parameters
    assert got.std_error[~finite].isna().all()
    if fit.coefficients is None:
        return
    assert set(got.index[finite]) == set(fit.coefficients.index)
    expected, got = fit.coefficients, got.loc[fit.coefficients.index]
    scale = expected.std_error_model
    assert_close(got[list(expected)].div(scale, axis=0) + 1, expected.div(scale, axis=0) + 1, expected, name)
    error, spread = got.std_error, student(fit.degrees_of_freedom)
    if firth:
        error = np.maximum(error, got.std_error_model) if fit.degrees_of_freedom < np.inf else got.std_error_model
    tested = got[error > 1e-6 * scale].assign(error=error)
    limits = {"conf_low": -spread.ppf(0.975), "conf_high": spread.ppf(0.975)}
    wald = pd.DataFrame({column: tested.estimate + z * tested.error for column, z in limits.items()}).dropna()
    wald["p_value"] = 2 * spread.sf((tested.estimate / tested.error).dropna().abs())
    assert_close(got.loc[wald.index], wald, wald, name)
    covariance = of_model(results, "covariance", name).pivot(index="term", columns="other_term", values="covariance")
    scales = np.outer(scale, scale)
    assert_allclose(covariance.loc[got.index, got.index] / scales, fit.covariance / scales, rtol=1e-5, atol=1e-6)


def check_fit(results, name, fit, cause, rows):
    check_coefficients(results, name, fit, cause.settings.get("penalty") == "firth")
    expected = {
        "n_people": rows.id[fit.counted].nunique(),
        "n_rows": fit.counted.sum(),
        "n_censored": cause.censored[fit.counted].sum(),
        "log_likelihood": fit.log_likelihood,
        "aic": 2 * fit.n_parameters - 2 * fit.log_likelihood,
    }
    assert_close(of_model(results, "fit", name), pd.DataFrame([expected]), expected, name)
    ties = "event_first" if cause.timing.events_first else "censoring_first"
    assert of_model(results, "fit", name)[["timing", "ties"]].to_numpy().tolist() == [[cause.timing.when, ties]]


def check_hazards(results, config, cause, rows):
    path = path_product(rows, cause.model.hazard, cause.at_risk)
    expected = rows.assign(censored=cause.censored, hazard=cause.model.hazard, path_uncensored=path)
    expected = expected.assign(size=sampling_weights(config, rows))[cause.at_risk]
    got, expected = aligned(of_model(results, "hazards", cause.name), expected)
    assert_close(got, expected, ["censored", "hazard", "path_uncensored"], cause.name)

    by_interval = expected.groupby("t").agg(at_risk=("id", "size"), censored=("censored", "sum"))
    known = expected.dropna(subset="hazard")
    totals = known.assign(hazard=known.hazard * known["size"]).groupby("t")[["hazard", "size"]].sum()
    by_interval["fitted_hazard"] = known.groupby("t").hazard.mean()
    by_interval["marginal_uncensored"] = (
        (1 - totals.hazard / totals["size"]).reindex(by_interval.index).cumprod(skipna=False)
    )
    got, by_interval = aligned(of_model(results, "intervals", cause.name), by_interval.reset_index(), ["t"])
    assert_close(
        got, by_interval, ["at_risk", "censored", "fitted_hazard", "marginal_uncensored"], f"intervals of {cause.name}"
    )


def check_counts(results, config, rows, first_model=True):
    """`first_model` picks the rows of the model that `intervals` and `sufficient_statistics` show."""
    rows, own = rows[rows.in_risk_set], rows[rows.in_risk_set & first_model]
    counts = results.pandas("intervals").set_index("t")[["at_risk", "entries", "censored", "events", "other_exits"]]
    counts = counts.reindex(range(-1, rows.t.max() + 2), fill_value=0)
    staying = counts.at_risk - counts.censored - counts.events - counts.other_exits
    assert (counts >= 0).all(axis=None)
    assert counts.at_risk.tolist()[1:] == (staying.shift() + counts.entries).tolist()[1:]
    entries = own.t[own.groupby("id").t.diff() != 1].value_counts()
    assert counts.entries.tolist() == entries.reindex(counts.index, fill_value=0).tolist()

    source, (cohort,) = config["followup"]["source"], results.rows("cohort")
    assert (cohort["input_rows"], cohort["input_people"]) == (len(source), source.id.nunique())
    assert (cohort["people"], cohort["person_periods"]) == (rows.id.nunique(), len(rows))
    assert cohort["censored"] == rows.censored.sum()
    exclusions = results.pandas("exclusions")
    assert exclusions.people.sum() == cohort["input_people"] - cohort["people"]
    assert exclusions["rows"].sum() == len(results.rows("excluded_rows"))
    statistics = results.pandas("sufficient_statistics")
    assert statistics.groupby("t").at_risk.sum().to_dict() == own.t.value_counts().to_dict()


def check_weights(results, rows, causes):
    got, expected = aligned(results.pandas("weights"), weights_of(rows, causes))
    assert got.event.fillna("").tolist() == expected.event.fillna("").tolist()
    assert got.outcome.tolist() == expected.event.notna().tolist()
    assert_close(got, expected, ["censored", "weight", "stabilized"], "weights")
    summary = results.pandas("weight_summary")
    for kind in ("weight", "stabilized"):
        uncensored = expected[expected.censored == 0].dropna(subset=kind)
        if uncensored.empty:
            continue
        held = expected[kind].clip(*uncensored[kind].quantile([0.01, 0.99])).where(expected.censored == 0, 0)
        assert_close(got, pd.DataFrame({f"{kind}_truncated": held}), [f"{kind}_truncated"], "weights")
        grouped = uncensored.groupby("t")[kind]
        described = grouped.agg(n="size", mean="mean", min="min", median="median", max="max")
        described["p99"], described["p25"] = grouped.quantile(0.99), grouped.quantile(0.25)
        described["effective_n"] = grouped.agg(lambda w: w.sum() ** 2 / (w**2).sum())
        found = summary[(summary.kind == kind) & (summary.n > 0)]
        assert_close(*aligned(found, described.reset_index(), ["t"]), described, f"summary of {kind}")


def check_curve(got, expected, what):
    assert got.risk.dropna().between(-1e-12, 1 + 1e-12).all()
    both = got.merge(expected, on=["t", "event"], suffixes=("", "_expected"))
    assert len(both) == len(got)
    assert_close(both, both.filter(like="_expected").rename(columns=lambda name: name[:-9]), RISKS, what)


def check_curves(results, config, people, rows, causes):
    survival = results.pandas("survival")
    for event in rows.event.dropna().unique():
        assert set(survival.t[survival.event == event]) >= set(rows.t[rows.in_risk_set])
    check_curve(survival, curve(config, people, rows, causes), "survival")
    if "by" in config["weights"]:
        for level, got in results.pandas("survival_by_group").groupby("level"):
            check_curve(got, curve(config, people, rows, causes, level), f"survival of {level}")


def assert_agrees(config):
    """Run a config: it gives the reference's results, or it is refused and deserves that. Returns which."""
    people = people_of(config)
    rows = person_periods(people)
    try:
        if rows.empty or not rows.in_risk_set.any():
            raise Refusal(3, "Nobody is at risk")
        ask_before_fitting(config, people, rows)
        causes = fit_causes(config, people, rows)
        ask_after_fitting(config, people, rows, causes)
    except Refusal as refusal:
        with pytest.raises(RisksetError) as raised:
            riskset.run(config)
        # Data are checked before any model is fitted, and the reference takes one cause at a time.
        assert raised.value.exit_status in ({3, 4} if "causes" in config else {refusal.exit_status}), raised.value
        assert refusal.exit_status == 4 or str(refusal) in str(raised.value)
        return str(refusal)

    try:
        results = riskset.run(config)
    except ModelError:
        if any(fit and fit.columns == "aliased" for cause in causes for fit in (cause.model, cause.numerator)):
            return "aliased"
        raise
    with results.connect():
        check_results(results, config, people, rows, causes)
    return "agrees"


def check_results(results, config, people, rows, causes):
    check_risk_set(results, config, rows)
    check_counts(results, config, rows, causes[0].at_risk)
    for cause in causes:
        check_hazards(results, config, cause, rows)
        check_fit(results, cause.name, cause.model, cause, rows)
        if cause.numerator:
            name = f"{cause.name}_numerator" if "causes" in config else "numerator"
            check_fit(results, name, cause.numerator, cause, rows)
    if "weights" in config:
        check_weights(results, rows, causes)
        check_curves(results, config, people, rows, causes)
