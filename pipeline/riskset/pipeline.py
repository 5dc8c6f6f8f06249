"""A run, from config to published tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from riskset.config.load import ConfigLike, load_config
from riskset.engine.progress import Progress
from riskset.engine.tables import to_rows
from riskset.findings import enforce
from riskset.plan.inputs import open_inputs
from riskset.results import Results
from riskset.risksets.risk_sets import build_risk_sets, workspace
from riskset.store.draft import Draft
from riskset.store.inputs import InputWatch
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

    with workspace(config, progress, client) as work, Draft(work.db, config) as draft:
        check_destination(work.db, config)
        watch = InputWatch(config)
        try:
            inputs = open_inputs(work.db, config)
            sources = [table.source for table in (*inputs, *inputs[0].covariates)]
            fingerprints = {source.key: source.fingerprint() for source in sources}
            if config.skip_unchanged and unchanged(work.db, config, fingerprints):
                results.skipped = True
                return results
            with _importing_meanwhile():
                risk_sets = build_risk_sets(work, inputs, home=draft.home_for_histories).checked()
            from riskset.analysis import analyse

            analysis = analyse(work, risk_sets)
        except Exception:
            watch.require_same_files()  # If one has changed, that is the likely cause.
            raise
        enforce(analysis.findings, config.fail_on)
        with work.progress.step("publishing"):
            [counts] = to_rows(analysis.tables["cohort"])
            record = RunRecord(started, config, fingerprints, counts, work.progress.seconds)
            contents = analysis.contents()
            watch.require_same_tables(sources)
            publish(draft, contents, record, watch.require_same_files)

    if config.report:
        with work.progress.step("drawing the report"):
            results.report(config.report)
    return results


@contextmanager
def _importing_meanwhile() -> Iterator[None]:
    """Numba and SciPy take half a second to start, which passes while DuckDB builds the risk sets."""

    def start() -> None:
        import_module("riskset.glm.compiled").start()
        import_module("riskset.analysis")

    pool = ThreadPoolExecutor(1)
    started = pool.submit(start)
    pool.shutdown(wait=False)  # A refusal is not kept waiting.
    yield
    started.result()
