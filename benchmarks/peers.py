"""One workload fitted by glum or pyfixest: `python -m benchmarks.peers PEER WORKLOAD FOLDER`.

The last line printed is JSON: each covariate's estimate and clustered standard error, under riskset's term names.
"""

import json
import os
import re
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import yaml
from jinja2 import Template

Estimates = dict[str, tuple[float, float]]
ROWS = Template((Path(__file__).parent / "sql" / "peer_rows.sql").read_text())


def expand(workload: str) -> tuple[pd.DataFrame, list[str]]:
    """The person-period rows of the workload in the working directory, and its covariates."""
    config = yaml.safe_load(Path("config.yaml").read_text())
    records = config.get("records", {}).get("dx")
    prefixes = records["each"]["prefixes"] if records else []
    columns = [f"dx_{prefix}" for prefix in prefixes] or config["model"]["formula"].split(" + ")
    sql = ROWS.render(
        workload=workload,
        columns=columns,
        history=config.get("history", {}),
        prefixes=prefixes,
        window=records and records["window"],
        text_columns=columns if workload == "claims" else [],
        width=config.get("intervals", {}).get("width"),
    )
    with duckdb.connect() as connection:
        rows = connection.sql(sql).df()
    if workload == "daily":
        # On a scale near 1, which spares the peers an ill-conditioned matrix.
        rows["years"] = rows.pop("t") / 365
        rows["years_squared"] = rows["years"] ** 2
        return rows, [*columns, "years", "years_squared"]
    return rows, columns


def fit_glum(rows: pd.DataFrame, columns: list[str]) -> Estimates:
    from glum import GeneralizedLinearRegressor  # type: ignore[import-untyped]

    censored, people = rows.pop("censored").to_numpy(float), pd.factorize(rows.pop("id"))[0]
    if "t" in rows:
        rows["t"] = pd.Categorical.from_codes(rows["t"] - 1, categories=range(1, rows["t"].max() + 1))
    # The loosest powers of ten that give six decimals; the default, 1e-4, gives as few as two. Daily hazards are tiny.
    tolerance = 1e-7 if "t" in rows else 1e-8
    model = GeneralizedLinearRegressor(
        family="binomial", alpha=0, solver="irls-ls", drop_first=True, gradient_tol=tolerance
    )
    model.fit(rows, censored)
    errors = model.std_errors(rows, censored, clusters=people, dispersion=1, expected_information=True)
    return dict(zip(model.feature_names_, zip(model.coef_, errors[1:], strict=True), strict=True))


def fit_pyfixest(rows: pd.DataFrame, columns: list[str]) -> Estimates:
    import pyfixest

    model = pyfixest.feglm(
        f"censored ~ {' + '.join(columns)}" + (" | t" if "t" in rows else ""),
        rows,
        family="logit",
        vcov={"CRV1": "id"},
        ssc=pyfixest.ssc(k_adj=False),
        fixef_rm="none",
        separation_check=[],
        copy_data=False,
        store_data=False,
        lean=True,
    )
    terms = [re.sub(r"\[T\.", "[", term) for term in model.coef().index]
    return dict(zip(terms, zip(np.asarray(model.coef()), np.asarray(model.se()), strict=True), strict=True))


if __name__ == "__main__":
    peer, workload, folder = sys.argv[1:]
    os.chdir(folder)
    rows, columns = expand(workload)
    estimates = {"glum": fit_glum, "pyfixest": fit_pyfixest}[peer](rows, columns)
    print(json.dumps({term: pair for term, pair in estimates.items() if not re.match(r"t\[|years", term)}))
