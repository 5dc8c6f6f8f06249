"""What a run found worth saying, and the severity at which it publishes nothing."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from riskset.errors import DataError

Severity = Literal["info", "warning", "error"]
SEVERITIES = get_args(Severity)


class Finding(NamedTuple):
    severity: Severity
    code: str
    message: str
    model: str | None = None


def by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """And then by code and model, so that the order of a config's models changes nothing."""
    return sorted(findings, key=lambda one: (-SEVERITIES.index(one.severity), one.code, one.model or ""))


def enforce(findings: Iterable[Finding], fail_on: Severity | None) -> None:
    failing = SEVERITIES[SEVERITIES.index(fail_on or "error") :]
    if problems := [f"{one.severity} {one.code}: {one.message}" for one in findings if one.severity in failing]:
        raise DataError("Nothing was published" + (f", as fail_on is {fail_on}." if fail_on else "."), *problems)
