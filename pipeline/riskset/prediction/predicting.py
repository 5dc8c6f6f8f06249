"""Using a model without refitting it: along given paths, or on a new cohort."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from riskset.config.analysis import Diagnostics, Model
from riskset.config.document import read_yaml
from riskset.config.load import ConfigLike, load_config
from riskset.config.paths import is_same_file
from riskset.config.quoting import identifier, literal
from riskset.config.schema import Config
from riskset.config.validation import validate
from riskset.diagnostics.weight_findings import changing_within_people
from riskset.engine.templates import render
from riskset.engine.totals import Array
from riskset.errors import ConfigError, DataError, ids_of, some
from riskset.glm.predictor import Predictor
from riskset.glm.sums import sums
from riskset.plan.inputs import open_inputs
from riskset.plan.models import ModelPlan
from riskset.prediction.given import Coefficients, GivenModel
from riskset.prediction.scoring import Scorer, marginal_sums, write_scores
from riskset.prediction.stored import StoredModel, Support
from riskset.risksets.cohort import Cohort, prepare
from riskset.risksets.completeness import row_problems
from riskset.risksets.risk_sets import Workspace, build_risk_sets, workspace
from riskset.store.export import check_format, export
from riskset.store.reading import StoredResults

if TYPE_CHECKING:
    import pandas as pd

ModelLike = str | Path | StoredResults | Mapping[str, Any]
_Applied = tuple[Workspace, Cohort, ModelPlan, Predictor]

YAML = (".yaml", ".yml", ".json")
ROUNDED_PROBABILITIES = 1e-4


def predict(
    model: ModelLike,
    paths: Any,
    *,
    output: str | Path | None = None,
    name: str | None = None,
    schema: str = "main",
    probability: str | None = None,
) -> pd.DataFrame | None:
    """Hazards and pathwise products, written to `output` or else returned.

    `model` is results or given coefficients. `paths` is a table of id, t and the formula's columns, or the config
    of a cohort. `probability` names a column with each path's probability, and asks for the marginal.
    """
    source, is_cohort = _open(model, name, schema), _is_config(paths)
    config = _cohort_config(paths, source) if is_cohort else _paths_config(paths, source)
    config = config.model_copy(update={"diagnostics": Diagnostics(groups=[probability] if probability else None)})
    inputs = [file for own in config.sources for file in own.input_files()]
    if output:
        check_format(output)
        if any(is_same_file(Path(output), file) for file in inputs):
            raise ConfigError(f"{output} is an input. Name another output.")
        inputs += source.results.origins_of(output) if isinstance(source, StoredModel) else []
    with _applied(source, config, is_cohort) as (work, cohort, plan, predictor):
        held = (source.support() or _support_of_version_1(source, plan)) if isinstance(source, StoredModel) else None
        marginal = _marginal(cohort, predictor, probability) if probability else None
        spread = source.covariance, source.degrees_of_freedom
        scorer = Scorer(predictor, *spread, held, cohort.space.index, cohort.intervals.start, marginal)
        select = render("6_prediction/scores", files=list(cohort.parts.map(write_scores, scorer)))
        if output:
            export(work.db, select, output, inputs)
            return None
        return work.db.connection.sql(select).df()


def log_likelihood(model: ModelLike, config: ConfigLike, *, name: str | None = None, schema: str = "main") -> float:
    """Of a stored model or of given coefficients, on a config's cohort."""
    source = _open(model, name, schema)
    with _applied(source, _cohort_config(config, source), is_cohort=True) as (_, cohort, _, predictor):
        return float(cohort.batches.total(sums, predictor).log_likelihood)


def _support_of_version_1(source: StoredModel, model: ModelPlan) -> Support:
    """From the risk sets that were stored beside the model."""
    query = render("6_prediction/histories", columns=["t", *model.columns], schema=source.results.schema)
    config = _paths_config({"database": source.results.path, "query": query}, source)
    with workspace(config) as work:
        risk_sets = build_risk_sets(work, open_inputs(work.db, config)).checked()
        cohort = prepare(work, risk_sets, source.frozen(risk_sets, model), source.intervals(risk_sets))
        return Support.of(cohort, model.covariates)


def _open(model: ModelLike, name: str | None, schema: str) -> StoredModel | GivenModel:
    if isinstance(model, str | Path):
        model = read_yaml(Path(model)) if Path(model).suffix.lower() in YAML else StoredResults(model, schema)
    return (
        StoredModel(model, name)
        if isinstance(model, StoredResults)
        else GivenModel(validate(Coefficients, dict(model)))
    )


def _is_config(paths: Any) -> bool:
    if isinstance(paths, str | Path):
        return Path(paths).suffix.lower() in YAML
    return isinstance(paths, Config) or (isinstance(paths, Mapping) and "followup" in paths)


def _paths_config(paths: Any, source: StoredModel | GivenModel) -> Config:
    """Paths are person-period rows in which nothing happens."""
    if isinstance(paths, Mapping) and not paths.keys() & {"database", "query"}:
        paths = pa.table(paths)
    followup = {"source": paths, "id": "id", "interval": "t", "status": literal("path"), "other": ["path"]}
    settings = source.settings.model_copy(update={"missing": "error"})
    return load_config({"followup": followup, "similar_levels": "keep"}).model_copy(update={"model": settings})


def _cohort_config(written: ConfigLike, source: StoredModel | GivenModel) -> Config:
    """The config's risk sets, with this model in place of its own."""
    config = load_config(written)
    if problems := config.model_problems(source.settings):
        raise ConfigError(*problems)
    blank = Model.model_validate({"baseline": "1"})
    causes = {
        name: cause.model_copy(update=dict(source.settings if name == source.name else blank))
        for name, cause in config.causes.items()
        if source.name in config.causes
    }
    own = {"model": source.settings, "models": {}, "causes": causes, "weights": None, "diagnostics": Diagnostics()}
    history = dict(config.history)
    if config.treatment and not config.treatment_changes:
        # Entries may replace each other, and this one's name differs from any in its spaces.
        history[f"{config.treatment.column} "] = f"first_value({identifier(config.treatment.column.strip())}) OVER past"
    comparison = {"treatment": None, "strategies": {}, "trials": None, "outcome": None, "history": history}
    return config.model_copy(update=own | comparison)


@contextmanager
def _applied(source: StoredModel | GivenModel, config: Config, is_cohort: bool) -> Iterator[_Applied]:
    with workspace(config) as work:
        inputs = open_inputs(work.db, config)
        inputs[0].key = "followup" if is_cohort else "paths"
        risk_sets = build_risk_sets(work, inputs).checked()
        plan = next((own for own in risk_sets.plan.models if own.name == source.name), risk_sets.plan.models[0])
        if is_cohort:
            source.require_same_grid(risk_sets.plan.grid)
        intervals = source.intervals(risk_sets)
        _require_known([t for t in risk_sets.census.intervals if t not in intervals])
        cohort = prepare(work, risk_sets, source.frozen(risk_sets, plan), intervals)
        _require_known(cohort.t[(cohort.flow.at_risk > 0) & ~source.known_intervals(cohort, plan)].tolist())
        problems = list(row_problems(cohort, plan))
        if (gaps := [one for own in cohort.census.returning for one in own.ids]) and not is_cohort:
            problems.append(f"paths: there is a gap in t ({ids_of(gaps)}). Fill it in.")
        if "before_time_zero" in cohort.accounts.excluded and not is_cohort:
            problems.append("paths: t is negative in some rows. Number the intervals as the model does.")
        if problems:
            raise DataError(*problems)
        yield work, cohort, plan, source.predictor(cohort, plan)


def _require_known(unknown: list[int]) -> None:
    if unknown:
        raise DataError(
            f"The model does not know interval t = {some(unknown)}. Leave those rows out, or set intervals.horizon."
        )


def _marginal(cohort: Cohort, predictor: Predictor, probability: str) -> Array:
    factor = cohort.factors[cohort.plan.groups[0]]
    profile, variable = cohort.profiles[factor.names[0]], cohort.space.index[factor.names[0]]
    if factor.is_category or not profile.complete or profile.lowest < 0:
        raise DataError(f"{probability} must be a number from 0 to 1 in every row. Correct it.")
    if changing_within_people(cohort, cohort.plan.groups):
        raise DataError(f"{probability} changes along a path. Give each row the probability of its whole path.")
    total, weighted = cohort.batches.total(marginal_sums, predictor, variable)
    if (off := (np.abs(total - 1) > ROUNDED_PROBABILITIES) & (cohort.flow.at_risk > 0)).any():
        raise DataError(
            f"{probability} adds up to {total[off][0]:g} at t = {cohort.t[off][0]}, not to 1. List every path, in full."
        )
    return np.asarray(weighted)
