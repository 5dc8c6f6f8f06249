"""Looking at a study's risk sets without fitting anything."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from riskset.config.load import ConfigLike, load_config
from riskset.config.redaction import redact
from riskset.diagnostics.accounting import cohort_findings, cohort_row, exclusions_table, flow_table
from riskset.engine.progress import Progress
from riskset.engine.tables import to_rows
from riskset.engine.templates import render
from riskset.findings import by_severity
from riskset.plan.inputs import open_inputs
from riskset.risksets.building import IRREGULAR_ROWS_LISTED, spells_of
from riskset.risksets.cohort import prepare
from riskset.risksets.completeness import fitting_problems
from riskset.risksets.risk_sets import build_risk_sets, workspace
from riskset.risksets.views import risk_set_views

Rows = list[dict[str, Any]]


@dataclass
class Audit:
    """`problems` are what would stop a run. Where they stop the risk sets too, the counts are empty."""

    problems: list[str]
    irregular_rows: Rows
    cohort: dict[str, Any] = field(default_factory=dict)
    intervals: Rows = field(default_factory=list)
    exclusions: Rows = field(default_factory=list)
    findings: Rows = field(default_factory=list)

    def __repr__(self) -> str:
        sizes = {name: len(getattr(self, name)) for name in ("intervals", "exclusions", "irregular_rows")}
        counts = ", ".join(
            f"{name} {count:,}" for name, count in (self.cohort | sizes).items() if isinstance(count, int)
        )
        notes = [*self.problems, *(f"{row['severity']}: {row['message']}" for row in self.findings)]
        return "\n".join([f"<Audit: {counts}>", *notes])


def check(config: ConfigLike, *, overrides: Sequence[str] = (), progress: Progress | None = None) -> Audit:
    """Validate a config and its data, and tabulate the risk sets."""
    config = load_config(config, overrides)
    with workspace(config, progress) as work:
        risk_sets = build_risk_sets(work, open_inputs(work.db, config), audit=True)
        irregular = sorted(risk_sets.census.irregular, key=lambda row: tuple(row.values()))
        irregular = [
            row for _, own in groupby(irregular, itemgetter("problem")) for row in islice(own, IRREGULAR_ROWS_LISTED)
        ]
        if risk_sets.problems:
            return Audit(risk_sets.problems, irregular)
        cohort = prepare(work, risk_sets)
        return Audit(
            fitting_problems(cohort),
            irregular,
            cohort_row(cohort),
            to_rows(flow_table(cohort, cohort.flow_of(cohort.plan.models[0]))),
            to_rows(exclusions_table(cohort)),
            [finding._asdict() for finding in by_severity(cohort_findings(cohort))],
        )


def sql_of(config: ConfigLike, *, overrides: Sequence[str] = ()) -> str:
    """The SQL that builds the risk sets, as one script to run by hand. It ends in the view `risk_set`."""
    config = load_config(config, overrides)
    in_one_piece = config.resources.model_copy(update={"parts": 1, "scheduler": None})
    with workspace(config.model_copy(update={"resources": in_one_piece})) as work:
        risk_sets = build_risk_sets(work, open_inputs(work.db, config)).checked()
        with spells_of(risk_sets.parts.parts[0], risk_sets.order) as db:
            return redact(
                render("4_results/script", statements=db.log, views=risk_set_views(risk_sets.order, "spells"))
            )
