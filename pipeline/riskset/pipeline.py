"""A run, from config to published tables."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from riskset.analysis.accounting import cohort_row
from riskset.analysis.findings import enforce
from riskset.analysis.fitted import fit_model
from riskset.analysis.outcome import Outcome
from riskset.config.load import ConfigLike, load_config
from riskset.engine.progress import Progress
from riskset.plan.inputs import Input, open_inputs
from riskset.results import Results
from riskset.risksets.cohort import prepare
from riskset.risksets.completeness import require_fittable
from riskset.risksets.risk_sets import Workspace, build_risk_sets, workspace
from riskset.sources import open_source
from riskset.store.inputs import InputWatch, changed_input
from riskset.store.publish import check_destination, publish
from riskset.store.runs import RunRecord, unchanged

if TYPE_CHECKING:
    from distributed import Client


def run(
    config: ConfigLike,
    *,
    output: str | Path | None = None,
    overrides: Sequence[str] = (),
    client: Client | None = None,
    progress: Progress | None = None,
) -> Results:
    """Build the risk sets, fit the models and publish the results.

    `config` is a YAML file or a dict. Without an output, the results last as long as the object returned.
    """
    started, config = datetime.now(UTC), load_config(config, overrides, output)
    if config.output:
        results = Results(config.output, config.output_schema, config.resources)
    else:
        results = Results.temporary(config.output_schema, config.resources)
        config = config.model_copy(update={"output": results.path})

    with workspace(config, progress, client) as work:
        check_destination(work.db, config)
        watch = InputWatch(config)
        try:
            inputs = open_inputs(work.db, config)
            fingerprints = {table.key: table.source.fingerprint() for table in inputs}
            if config.skip_unchanged and unchanged(work.db, config, fingerprints):
                results.skipped = True
                return results
            outcome = analyse(work, inputs)
        except Exception:
            watch.require_same_files()  # If one has changed, that is the likely cause.
            raise
        enforce(outcome.findings, config.fail_on)
        with work.progress.step("publishing"):
            record = RunRecord(started, config, fingerprints, cohort_row(outcome.cohort), work.progress.seconds)
            contents = outcome.contents(work)
            for table in (table for table in inputs if watch.was_written_to(table.spec)):
                again = open_source(work.db, table.spec, table.key, lock_timeout=config.lock_timeout)
                if again.fingerprint() != fingerprints[table.key]:
                    raise changed_input(f"{table.key}: {again.label}")
            publish(work.db, config, contents, record, watch.require_same_files)

    if config.report:
        with work.progress.step("drawing the report"):
            results.report(config.report)
    return results


def analyse(work: Workspace, inputs: list[Input]) -> Outcome:
    progress = work.progress
    cohort = prepare(work, build_risk_sets(work, inputs).checked())
    require_fittable(cohort)
    models = []
    for model in cohort.plan.models:
        with progress.step(f"fitting {model.name}"):
            models.append(fit_model(cohort, model, progress.note))
    outcome = Outcome(cohort, models)
    with progress.step("diagnostics"):
        outcome.add_diagnostics()
    if work.config.weights:
        outcome.add_weights(work.config.weights, progress)
    return outcome
