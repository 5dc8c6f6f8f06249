"""What each status value means, as a number: k for the k-th cause, -k for the k-th event, 0 for anything else."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from riskset.config.schema import Config
from riskset.errors import ConfigError

Key = Decimal | str | None


def canonical(value: object) -> Key:
    """Equal for spellings that differ in letter case, in surrounding spaces, or as 1, 1.0 and true do."""
    if value is None:
        return None
    text = str(value).strip().casefold()
    try:
        number = Decimal({"true": "1", "false": "0"}.get(text, text))
    except InvalidOperation:
        return text or None
    return number if number.is_finite() else text


@dataclass(frozen=True)
class Statuses:
    outcomes: dict[Key, int]
    causes: tuple[str, ...]
    events: tuple[str, ...]
    gap_cause: int

    @classmethod
    def of(cls, config: Config) -> "Statuses":
        followup, causes = config.followup, list(config.causes.values())
        gap_cause = next((k for k, cause in enumerate(causes, 1) if cause.gaps), 1)
        events = {canonical(value): "null" if value is None else str(value) for value in reversed(followup.event)}
        events = dict(reversed(events.items()))
        by_cause = [cause.censored for cause in causes] or [followup.censored]
        listed: list[tuple[object, int]] = [(value, k) for k, values in enumerate(by_cause, 1) for value in values]
        problems = []
        if {canonical(value) for value, _ in listed} != set(map(canonical, followup.censored)):
            problems.append("causes: together, their censored values must be exactly those of followup.censored.")
        listed += [(value, -k) for k, value in enumerate(events, 1)] + [(value, 0) for value in followup.other]
        outcomes: dict[Key, int] = {} if followup.status else {None: gap_cause}
        for value, outcome in listed:
            if outcomes.setdefault(canonical(value), outcome) != outcome:
                problems.append(f"followup: the status '{value}' is listed with two meanings. Keep one.")
        if problems:
            raise ConfigError(*problems)
        return cls(outcomes, tuple(config.causes) or ("censoring",), tuple(events.values()), gap_cause)
