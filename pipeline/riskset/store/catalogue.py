"""The published tables, as `sql/tables.yaml` and `sql/store.yaml` describe them."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import yaml

from riskset.config.schema import Config

PER_MODEL = "model_"


@dataclass(frozen=True)
class Entry:
    about: str
    types: dict[str, str]
    comments: dict[str, str]
    per_model: bool = False


@cache
def catalogue(file: str = "tables") -> dict[str, Entry]:
    """Each table by name. One that is kept per model is also there as model_<name>."""
    # libyaml is ten times as fast, where PyYAML was built with it.
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    entries = {}
    for name, table in yaml.load(files("riskset.sql").joinpath(f"{file}.yaml").read_bytes(), loader).items():
        types = {column: kind for column, (kind, _) in table["columns"].items()}
        comments = {column: comment for column, (_, comment) in table["columns"].items()}
        entries[name] = entry = Entry(table["about"], types, comments)
        if table.get("per_model"):
            entries[name] = replace(entry, about=f"{entry.about} First model only.", per_model=True)
            entries[PER_MODEL + name] = Entry(
                f"{entry.about} For every model.",
                {"model": "VARCHAR", **types},
                {"model": "The model's name.", **comments},
            )
    return entries


def planned_names(config: Config) -> list[str]:
    """The names that a run of this config publishes."""
    has_curve = config.weights is not None and not config.trials
    is_asked_for = {
        **dict.fromkeys(["weights", "weight_summary", "truncation", "balance"], config.weights is not None),
        **dict.fromkeys(["survival", "restricted_mean", "sensitivity"], has_curve),
        **dict.fromkeys(["survival_by_group", "survival_contrasts", "tipping_points"], has_curve and config.compared),
        **dict.fromkeys(["table_one", "treatment_balance", "propensity", "adherence", "arm_weights"], config.treatment),
        **dict.fromkeys(["outcome_rows", "standardized", "standardized_contrasts"], config.outcome),
        "trials": config.trials,
        "measurement_ages": bool(config.measurements),
    }
    return [name for name in catalogue() if is_asked_for.get(name.removeprefix(PER_MODEL), True)]
