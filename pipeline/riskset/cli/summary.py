"""What a command says when it is done: a short text for people, or JSON for schedulers."""

from __future__ import annotations

import json
import math
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from riskset.cli.terminal import printable
from riskset.config.redaction import redact
from riskset.errors import counted

if TYPE_CHECKING:
    from riskset.audit import Audit
    from riskset.engine.database import Row
    from riskset.results import Results

MOST_ROWS = 30
MOST_FINDINGS = 10
WIDEST_TEXT = 110
ANSWERS = ("survival", "survival_by_group", "survival_contrasts", "standardized", "standardized_contrasts")
FAILURES = {
    0: "A step after publication failed.",
    1: "The run failed.",
    2: "The config is wrong, or does not fit the data.",
    3: "The data break a rule.",
    4: "The model cannot be estimated.",
}


def run_as_json(results: Results) -> str:
    with results.connect():
        run = results.last_run
        summary = {
            "status": "skipped" if results.skipped else "published",
            "output": str(results.path),
            "schema": results.schema,
            "run": run["run"],
            "seconds": run["seconds"],
            "cohort": results.rows("cohort")[0],
            "fit": results.rows("model_fit"),
            "coefficients": results.rows("model_coefficients"),
            "findings": results.rows("findings"),
            **{table: _reported(results, table) for table in ANSWERS if table in results.tables},
        }
    return json.dumps(_finite(summary), allow_nan=False)


def failure_as_json(exit_status: int, problems: Sequence[str] | None) -> str:
    status = {"status": "failed", "exit": exit_status} if exit_status else {"status": "published"}
    problems = problems or [f"{FAILURES[exit_status]} Standard error has the details."]
    return json.dumps({**status, "problems": list(map(redact, problems))})


def _finite(value: Any) -> Any:
    """JSON has no infinity, so an estimate at a limit is the text "Infinity" or "-Infinity"."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def run_as_text(results: Results) -> str:
    place = f"{results.path}" + ("" if results.schema == "main" else f", schema {results.schema}")
    if results.skipped:
        return f"Inputs, config and version are unchanged. The results in {place} stand."
    with results.connect():
        # A model without covariates has something to show only where it is all that was asked for.
        is_comparison = bool({"outcome_rows", "table_one"} & set(results.tables))
        fits = [fit for fit in results.rows("model_fit") if fit["role"] != "numerator"]
        fits = [fit for fit in fits if fit["n_parameters"] and fit["formula"]] if is_comparison else fits
        terms = results.rows("model_coefficients")
        arms = results.rows("propensity") if "propensity" in results.tables else []
        treated = next((row["level"] for row in arms if row["treated"]), None)
        return _paragraphs(
            _cohort(results.rows("cohort")[0]),
            *(_model(fit, [term for term in terms if term["model"] == fit["model"]], treated) for fit in fits),
            _findings(results.rows("findings")),
            f"Results: {place}",
            *_curves(results),
        )


def _reported(results: Results, table: str) -> list[Row]:
    return [row for row in results.rows(table) if row["reported"]] if table in results.tables else []


def _curves(results: Results) -> Iterator[str]:
    reported = {table: _reported(results, table) for table in ANSWERS}
    # Person-periods that are numbered from 0 begin before the grid's time 0.
    began = min(0, *(row["interval_start"] for row in results.rows("intervals"))) if reported["survival"] else 0

    def place(row: Row) -> Row:
        has_groups = bool(reported["survival_by_group"] or reported["standardized_contrasts"])
        return ({"group": row.get("level", "all")} if has_groups else {}) | {
            "t": row["t"],
            "time": None if row["interval_end"] is None else row["interval_end"] - began,
            "event": row["event"],
        }

    def risk(row: Row) -> Row:
        return place(row) | {"risk": row["risk"], "95% limits": _limits(row, "conf")}

    def contrasts(table: str) -> str:
        rows = [
            place(row)
            | {"against": row["reference"], "contrast": name, "estimate": row[f"risk_{name}"]}
            | {"95% limits": _limits(row, name)}
            for row in reported[table]
            for name in ("difference", "ratio")
        ]
        return _titled(f"Contrasts, from the table {table}", rows)

    curves = reported["survival"] + reported["survival_by_group"]
    risks = [risk(row) | {"truncated": row["risk_truncated"], "unweighted": row["risk_unweighted"]} for row in curves]
    under = ", under usual care (all) and under each strategy" * ("table_one" in results.tables)
    yield _titled(f"Risk had nobody been censored{under}, from the table survival", risks)
    yield contrasts("survival_contrasts")
    yield _titled("Risk by the outcome model, from the table standardized", list(map(risk, reported["standardized"])))
    yield contrasts("standardized_contrasts")


def audit_as_text(audit: Audit) -> str:
    return _paragraphs(
        _cohort(audit.cohort) if audit.cohort else "",
        _titled("Risk sets", audit.intervals),
        _titled("Input that reached no risk set", audit.exclusions),
        _titled("Irregular rows", audit.irregular_rows, most=len(audit.irregular_rows)),
        _findings(audit.findings),
        "" if audit.problems else "The config and its data pass every check.",
    )


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _cohort(cohort: Row) -> str:
    # Ids that share a cluster may be clones of one person.
    who = counted(cohort["people"], "person", "people")
    who = f"{cohort['people']:,} ids in {counted(cohort['clusters'], 'cluster')}" if cohort["clusters"] else who
    periods, events = counted(cohort["person_periods"], "person-period"), counted(cohort["events"], "event")
    return f"{who}, {periods}, {cohort['censored']:,} censored, {events}"


def _model(fit: Row, terms: list[Row], treated: str | None) -> str:
    covariates = [term for term in terms if term["role"] != "baseline"]
    # A model of time alone has nothing else to show.
    shown = covariates or terms
    ratio = "odds ratio" if fit["link"] == "logit" else "hazard ratio"
    rows = [
        {"term": term["term"], "estimate": term["estimate"], "std error": term["std_error"]}
        | (
            {ratio: term["odds_ratio"], "95% limits": _limits(term, "odds_ratio"), "p": _p(term["p_value"])}
            if covariates
            else {}
        )
        for term in shown[:MOST_ROWS]
    ]
    size = f"log-likelihood {fit['log_likelihood']:,.2f}, AIC {fit['aic']:,.1f}"
    if fit["role"] == "treatment":
        size = f"the chance of the treatment {_cell(treated)}, {size}"
    elif fit["role"] == "outcome":
        size = f"{counted(fit['n_censored'], 'event')} in {counted(fit['n_rows'], 'weighted row')}"
    lines = [
        f"Model {printable(fit['model'])}: {fit['link']}{', Firth' if fit['penalty'] == 'firth' else ''}, {size}",
        *_table(rows),
    ]
    if hidden := len(terms) - len(rows):
        kind = "baseline term" if len(rows) == len(covariates) else "more term"
        lines.append(f"  and {counted(hidden, kind)}, in the table model_coefficients")
    return "\n".join(lines)


def _limits(row: Row, prefix: str) -> str | None:
    low, high = row[f"{prefix}_low"], row[f"{prefix}_high"]
    return None if low is None else f"{_cell(low)} to {_cell(high)}"


def _p(p_value: float | None) -> str | None:
    return None if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _findings(findings: Sequence[Row]) -> str:
    width = min(shutil.get_terminal_size((WIDEST_TEXT, 0)).columns, WIDEST_TEXT)
    lines = [
        textwrap.fill(
            printable(f"{finding['severity']} [{finding['code']}] {finding['message']}"),
            width,
            initial_indent="  ",
            subsequent_indent="    ",
            break_on_hyphens=False,
        )
        for finding in findings[:MOST_FINDINGS]
    ]
    if len(findings) > MOST_FINDINGS:
        lines.append(f"  and {len(findings) - MOST_FINDINGS} more, in the table findings")
    return "\n".join(["Findings", *lines]) if findings else ""


def _titled(title: str, rows: Sequence[Row], most: int = MOST_ROWS) -> str:
    if len(rows) > most:
        rows = [*rows[: most // 2], dict.fromkeys(rows[0], "..."), *rows[-(most // 2) :]]
    return "\n".join([title, *_table(rows)]) if rows else ""


def _table(rows: Sequence[Row]) -> Iterator[str]:
    columns = []
    for name in rows[0] if rows else ():
        # An id is a name, even if it is a number.
        cells = [name, *(_cell(str(row[name]) if name == "id" else row[name]) for row in rows)]
        is_text = isinstance(rows[0][name], str) and name not in ("p", "95% limits")
        width = max(map(len, cells))
        columns.append([cell.ljust(width) if is_text else cell.rjust(width) for cell in cells])
    for cells_of_row in zip(*columns, strict=True):
        yield "  " + "  ".join(cells_of_row).rstrip()


def _cell(value: Any) -> str:
    match value:
        case None:
            return ""
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.0f}" if value.is_integer() and abs(value) < 1e12 else f"{value:#.4g}".rstrip(".")
    return printable(str(value))
