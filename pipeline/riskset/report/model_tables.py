"""The tables of the models and their diagnostics."""

from riskset.engine.database import Row
from riskset.report.stored import Stored, grouped, spread
from riskset.report.table import Cells, Table, table
from riskset.report.wording import figure, fixed, p_value, ratio, shortened

MOST_TERMS = 1000
HYPOTHESES = {"no_effect": "No effect", "constant_over_time": "Constant over time"}


def coefficients(stored: Stored, model: str) -> Table | None:
    return _terms(stored, model, stored.leading_terms(model))


def all_coefficients(stored: Stored, model: str) -> Table | None:
    terms = sorted(stored.rows("model_coefficients", model=model), key=lambda term: term["role"] == "baseline")
    return _terms(stored, model, terms[:MOST_TERMS]) if len(terms) > len(stored.leading_terms(model)) else None


def _terms(stored: Stored, model: str, terms: list[Row]) -> Table | None:
    def numbers(term: Row) -> Cells:
        error = term["std_error"]
        if stored.fits[model]["penalty"] == "firth":
            error = max(error or 0, term["std_error_model"] or 0) if stored.uses_t else term["std_error_model"]
        return {
            "Estimate": figure(term["estimate"]),
            "Std. error": figure(error),
            f"{stored.ratio_name(model)} (95% CI)": ratio(*(term[f"odds_ratio{end}"] for end in ("", "_low", "_high"))),
            "p": p_value(term["p_value"]),
        }

    return table(({"Term": shortened(term["term"], 80)}, numbers(term)) for term in terms)


def term_tests(stored: Stored, model: str) -> Table | None:
    return table(
        (
            {"Term": shortened(test["term"], 80), "Hypothesis": HYPOTHESES[test["hypothesis"]]},
            {"χ²": fixed(test["statistic"], 1), "df": fixed(test["df"]), "p": p_value(test["p_value"])},
        )
        for test in stored.leading_tests(model)
    )


def comparison(stored: Stored) -> Table | None:
    def described(fit: Row) -> str:
        baseline = "a regression per interval" if fit["by_interval"] else f"baseline {fit['baseline']}"
        firth = ", Firth" * (fit["penalty"] == "firth")
        return f"{shortened(fit['formula'] or 'time only', 600)} ({fit['link']}{firth}, {baseline})"

    scores = {"n_rows": "Rows", "n_parameters": "Estimates"}
    scores |= {"log_likelihood": "Log-likelihood", "aic": "AIC", "delta_aic": "ΔAIC", "bic": "BIC"}
    return table(
        (
            {"Model": row["model"], "Formula": described(stored.fits[row["model"]])},
            {heading: fixed(row[name], 0 if name.startswith("n_") else 1) for name, heading in scores.items()},
        )
        for row in stored.rows("comparison")
    )


def exclusions(stored: Stored) -> Table | None:
    counts = {"rows": "Input rows", "people": "People", "exits": "Censorings and events"}
    return table(
        ({"Reason": row["description"]}, {heading: fixed(row[name]) for name, heading in counts.items()})
        for row in stored.rows("exclusions")
    )


def weights(stored: Stored) -> Table | None:
    rows = [row for row in stored.over_time("weight_summary", kind="stabilized") if row["n"]]
    clock = stored.clock
    return table((clock.cell(row["t"]), _summary(row)) for row in spread(rows, 4))


def arm_weights(stored: Stored) -> Table | None:
    levels, clock = grouped(stored.over_time("arm_weights"), "level"), stored.outcome_clock
    return table(
        ({"Weights of": label, **clock.cell(row["t"])}, _summary(row))
        for level, label in stored.levels.items()
        for row in spread(levels.get(level, []), 2)
    )


def _summary(row: Row) -> Cells:
    return {
        "Number": fixed(row["n"]),
        "Mean": figure(row["mean"]),
        "SD": figure(row["sd"]),
        "Central 98%": f"{figure(row['p01'])} to {figure(row['p99'])}",
        "Largest": figure(row["max"]),
        "Effective size": fixed(row["effective_n"]),
    }
