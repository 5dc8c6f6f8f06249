"""The features that are timed, each as a change to a simulated study."""

from dataclasses import dataclass, field
from typing import Any

from benchmarks.workspace import WEIGHTS


@dataclass(frozen=True)
class Case:
    study: str
    people: int
    changes: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # each file's macro call in sql/reshape.sql


def _terms(prefix: str, numbers: range) -> str:
    return " + ".join(f"{prefix}{number}" for number in numbers)


def _registry(**changes: Any) -> Case:
    return Case("registry", 400_000, changes)


def _reshaped(study: str, people: int, file: str, followup: dict[str, Any] | None = None, **changes: Any) -> Case:
    """With follow-up from the macro that the file is named after."""
    changes["followup"] = {"source": file, **(followup or {})}
    return Case(study, people, changes, {file: f"{file.split('.')[0]}()"})


TEN = f"{_terms('x', range(1, 6))} + {_terms('flag', range(1, 6))}"
TWENTY = f"{_terms('x', range(1, 11))} + {_terms('flag', range(1, 11))}"

CASES = {
    "registry": _registry(),
    "CSV input": _reshaped("registry", 400_000, "people.csv"),
    "text ids": _reshaped("registry", 400_000, "text_ids.parquet"),
    "dates and months": _reshaped(
        "registry",
        400_000,
        "dates.parquet",
        {"origin": "enrolled_on", "exit": "left_on"},
        intervals={"width": "1 month", "horizon": "60 months"},
    ),
    "200 covariates": _reshaped(
        "registry", 100_000, "wide.parquet", model={"formula": f"{TWENTY} + {_terms('z', range(180))}"}
    ),
    "500-level category": _reshaped("registry", 400_000, "survey.parquet", model={"formula": f"{TWENTY} + clinic"}),
    "splines": _registry(
        model={"formula": TWENTY.replace("x1 + x2", "rcs(x1, 5) + rcs(x2, 5)"), "baseline": "rcs(t, 5)"}
    ),
    "time interactions": _registry(model={"formula": f"{TWENTY} + x1:t + x2:t + flag1:C(t)".replace("flag1 + ", "")}),
    "cloglog": _registry(model={"link": "cloglog"}),
    "exponential": _registry(model={"link": "exponential"}),
    "Firth": _registry(model={"penalty": "firth"}),
    "a regression for each interval": _registry(model={"by_interval": True}),
    "three models": _registry(models={"full": {}, "half": {"formula": TEN}, "cloglog": {"link": "cloglog"}}),
    "sampling weights": _reshaped("registry", 400_000, "survey.parquet", {"sampling_weight": "sampling_weight"}),
    "registry with weights": _registry(**WEIGHTS),
    "bootstrap of 200": Case("registry", 40_000, {"weights": {"by": "flag1", "bootstrap": 200}}),
    "labs": Case("labs", 400_000),
    "labs with weights": Case("labs", 400_000, WEIGHTS),
    "labs unsorted": Case(
        "labs",
        400_000,
        {
            "followup": {"source": "shuffled_people.parquet"},
            "measurements": [{"source": "shuffled_labs.parquet", "id": "id", "time": "day"}],
        },
        {"shuffled_people.parquet": "shuffled_people()", "shuffled_labs.parquet": "shuffled_labs()"},
    ),
    "labs as start-stop rows": _reshaped(
        "labs",
        400_000,
        "start_stop.parquet",
        {"entry": "day", "exit": "stop", "other": ["completed", "continues"]},
        measurements=[],
    ),
    "labs with OVER past": Case(
        "labs",
        400_000,
        {
            "history": {"change": "lab1 - lag(lab1, 1, lab1) OVER past", "worst": "max(lab2) OVER past"},
            "model": {"formula": f"{TEN} + {_terms('lab', range(1, 5))} + change + worst"},
        },
    ),
    "ten measurement tables": Case(
        "labs",
        400_000,
        {
            "measurements": [{"source": f"test{k}.parquet", "id": "id", "time": "day"} for k in range(10)],
            "model": {"formula": f"{TEN} + {_terms('test', range(10))}"},
        },
        {f"test{k}.parquet": f"one_of_ten({k})" for k in range(10)},
    ),
    "panel": Case("panel", 600_000),
    "panel unsorted": _reshaped("panel", 600_000, "shuffled_months.parquet"),
    "1,800 interval intercepts": Case("daily", 20_000, {"model": {"baseline": "intervals"}}),
    "ten look-back windows": Case("enrolment", 200_000),
    "100 look-back windows": Case("windows", 100_000),
    "attended visits": Case("trial", 200_000),
    "strategies": Case("protocol", 200_000),
    "new users": Case("new_users", 200_000),
    "sequential trials": Case("sequence", 80_000),
}
