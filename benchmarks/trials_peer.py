"""The `sequence` workload by pySEQTarget on glum: `python -m benchmarks.trials_peer FOLDER`.

It has riskset's formulas. It is spared the bootstrap that its errors need, and its risk curves, which take more
memory than the benchmark's machine has.
"""

import sys
from pathlib import Path

import polars as pl
from pySEQTarget import SEQopts, SEQuential

TIME = "month + month_sq"

if __name__ == "__main__":
    months = pl.read_parquet(Path(sys.argv[1]) / "data" / "months.parquet").with_columns(
        pl.col("month") - 1,
        died=(pl.col("status") == "died").cast(pl.Int32),
        lost=(pl.col("status") == "lost").cast(pl.Int32),
    )
    options = SEQopts(
        glm_package="glum",
        weighted=True,
        covariates="treated_bas + sex + age + marker_bas + trial + trial_sq + followup + followup_sq",
        denominator=f"sex + age + marker + {TIME}",
        numerator=f"sex + age + {TIME}",
        cense_colname="lost",
        cense_denominator=f"sex + age + marker + treated + {TIME}",
        cense_numerator=f"sex + age + {TIME}",
    )
    columns = "id", "month", "naive", "treated", "died", ["marker"], ["sex", "age"]
    study = SEQuential(months.drop("status"), *columns, method="censoring", parameters=options)
    study.expand()
    study.fit()
