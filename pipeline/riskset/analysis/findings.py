"""Findings in order of severity, and the option that fails a run on them."""

from collections.abc import Iterable
from typing import get_args

from riskset.analysis.tables import Finding
from riskset.config.schema import Severity
from riskset.errors import DataError

SEVERITIES = get_args(Severity)


def by_severity(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity))


def enforce(findings: Iterable[Finding], fail_on: Severity | None) -> None:
    failing = SEVERITIES[SEVERITIES.index(fail_on) :] if fail_on else ()
    if problems := [f"{one.severity} {one.code}: {one.message}" for one in findings if one.severity in failing]:
        raise DataError(f"Nothing was published, as fail_on is {fail_on}.", *problems)
