"""The tables of a paper: who was studied, their risks, and how far those can be trusted."""

import math
from collections.abc import Iterable, Sequence
from functools import partial

from riskset.engine.database import Row
from riskset.report.effect import ratios
from riskset.report.stored import Stored, grouped, named, pooled
from riskset.report.table import Cells, Table, table
from riskset.report.wording import ABSENT, fixed, limited, number, points, ratio, shortened

MOST_FIGURES, MOST_TRIALS = 6, 24


def headline(stored: Stored) -> tuple[Row, list[tuple[str, str, str]]] | None:
    """The first event at the last time to report: a row of it, and each figure's name, text and unit."""
    source = "standardized" if stored.rows("standardized") else "survival_by_group" if stored.levels else "survival"
    if not (rows := stored.reported(source)):
        return None
    t, event = max(row["t"] for row in rows), next(iter(stored.events))
    rows = stored.rows(source, t=t, event=event)
    figures = [(stored.levels.get(row.get("level", ""), "Risk"), _risk(row), "%") for row in rows]
    if source == "survival" and stored.is_weighted:
        figures.append((stored.unweighted, points(rows[0]["risk_unweighted"]), "%"))
    contrasts = stored.rows(source.removesuffix("_by_group") + "_contrasts", t=t, event=event)
    if len(contrasts) == 1:
        figures += [("Difference, points", _difference(contrasts[0]), ""), ("Risk ratio", _ratio(contrasts[0]), "")]
        for own in (own for own in ratios(stored) if own.event == event):
            name = stored.ratio_name(stored.models("outcome")[0]) + ", of current treatment" * _is_current(stored)
            figures.append((name, ratio(own.value, own.low, own.high), ""))
    return (rows[0], figures) if len(rows) <= MOST_FIGURES else None


def standardized(stored: Stored) -> Table | None:
    return _risks(stored, stored.reported("standardized"), "standardized_contrasts")


def risks(stored: Stored) -> Table | None:
    return _risks(stored, stored.reported("survival_by_group") + stored.reported("survival"), "survival_contrasts")


def _risks(stored: Stored, rows: Sequence[Row], contrasts: str) -> Table | None:
    compared = {_key(row): row for row in stored.rows(contrasts)}
    references = {row["reference"] for row in compared.values()}
    limits = " (95% CI)" * any(row["conf_low"] is not None for row in rows)

    def numbers(row: Row) -> Cells:
        own, otherwise = compared.get(_key(row)), "Reference" if row.get("level") in references else None
        has_unweighted = "risk_unweighted" in row and stored.is_weighted
        return {
            "Events": _events(stored, row),
            f"Risk, %{limits}": _risk(row),
            f"Difference, points{limits}": _difference(own) if own else otherwise,
            f"Risk ratio{limits}": _ratio(own) if own else otherwise,
            f"{stored.unweighted}, %": points(row["risk_unweighted"]) if has_unweighted else None,
        }

    return table((_place(stored, row), numbers(row)) for row in _in_order(stored, rows))


def effect(stored: Stored) -> Table | None:
    config, now = stored.config, _is_current(stored)
    labels = {level: named(config.compared, level) for level in stored.levels} if now else stored.levels
    return table(
        (
            {
                "Outcome": stored.events.get(own.event, own.event) if len(config.followup.event) > 1 else None,
                "Comparison": f"{labels[own.level]} against {labels[own.reference]}" + ", in the same interval" * now,
            },
            {f"{stored.ratio_name(stored.models('outcome')[0])} (95% CI)": ratio(own.value, own.low, own.high)},
        )
        for own in ratios(stored)
    )


def _is_current(stored: Stored) -> bool:
    """Whether the outcome model's treatment is that of the interval itself."""
    return stored.config.treatment_changes and not (stored.config.strategies or stored.config.trials)


def table_one(stored: Stored) -> Table | None:
    rows, treatment = stored.rows("table_one"), stored.config.treatment
    if not rows or not treatment:
        return None
    taken = {row["treated"]: row["level"] for row in stored.rows("propensity")} or dict(enumerate(stored.levels))
    names = {arm: named(treatment.column.strip(), taken.get(k, arm)) for k, arm in enumerate(("untreated", "treated"))}
    headings = {arm: name + (f" (n = {size:,})" if (size := _size(stored, arm)) else "") for arm, name in names.items()}

    def numbers(row: Row) -> Cells:
        spread = row["untreated_sd"] or row["treated_sd"]
        spell = points if row["is_share"] else partial(_to_spread, spread=spread)
        cells: dict[str, str | None] = {}
        for arm, heading in headings.items():
            mean, n, sd = (row[f"{arm}_{name}"] for name in ("mean", "n", "sd"))
            cells[heading] = f"{fixed(n)} ({spell(mean)})" if row["is_share"] else f"{spell(mean)} ({spell(sd)})"
        cells["SMD"] = fixed(row["smd_unweighted"], 2)
        if not stored.config.trials:
            cells |= {f"{stored.weighted}: {name}": spell(row[f"{arm}_weighted_mean"]) for arm, name in names.items()}
            cells[f"{stored.weighted} SMD"] = fixed(row["smd_weighted"], 2)
        return cells

    return table(
        ({"Characteristic": shortened(row["variable"], 80) + (", n (%)" if row["is_share"] else ", mean (SD)")}, cells)
        for row, cells in zip(rows, map(numbers, rows), strict=True)
    )


def _size(stored: Stored, arm: str) -> int | None:
    if stored.config.trials:
        return int(sum(row[arm] for row in stored.rows("trials")))
    if fit := stored.fits.get("initial"):
        return int(fit["n_censored"] if arm == "treated" else fit["n_rows"] - fit["n_censored"])
    return max((row[f"{arm}_n"] for row in stored.rows("table_one", is_share=False)), default=None)


def restricted_mean(stored: Stored) -> Table | None:
    clock = stored.clock
    unit = f", {clock.name}" if clock.name else ""
    spread = 10 * max((row["std_error"] or 0 for row in stored.rows("restricted_mean")), default=0) / clock.scale

    def time(row: Row, name: str, limits: str) -> str:
        values = row[name], row[f"{limits}_low"], row[f"{limits}_high"]
        return limited(*values, lambda own: _to_spread(own / clock.scale, spread))

    return table(
        (
            _place(stored, row),
            {
                f"Mean{unit} (95% CI)": time(row, "mean", "conf"),
                "Difference (95% CI)": time(row, "difference", "difference") if row["reference"] is not None else None,
            },
        )
        for row in _in_order(stored, stored.rows("restricted_mean"))
    )


def sensitivity(stored: Stored) -> Table | None:
    bounds = {(*_key(row), row["multiplier"]): row["risk"] for row in stored.condensed("sensitivity")}
    tipping = {_key(row): row["multiplier"] for row in stored.rows("tipping_points")}
    if not bounds or not stored.is_weighted:
        return None

    def numbers(row: Row) -> Cells:
        key, censored = _key(row), stored.cohort["censored"]
        return {
            "Risk, %": points(row["risk"]),
            "With truncated weights": points(row["risk_truncated"]),
            "If none of the censored had the event": points(bounds.get((*key, 0))) if censored else None,
            "If all had it": points(bounds.get((*key, math.inf))) if censored else None,
            "Tipping multiple": number(tipping[key]).replace(ABSENT, "None") if censored and key in tipping else None,
        }

    rows = stored.reported("survival_by_group") or stored.reported("survival")
    return table((_place(stored, row), numbers(row)) for row in _in_order(stored, rows))


def trials(stored: Stored) -> Table | None:
    if not (rows := sorted(stored.rows("trials"), key=lambda row: row["trial"])):
        return None
    runs = {" to ".join(dict.fromkeys(str(run[k]["trial"]) for k in (0, -1))): run for run in pooled(rows, MOST_TRIALS)}

    def numbers(run: Sequence[Row]) -> Cells:
        total = {name: sum(row[name] for row in run) for name in run[0]}
        cells = {name.capitalize(): fixed(total[name]) for name in ("eligible", "untreated", "treated")}
        for ending in _endings(stored):
            cells[f"{ending.capitalize()}: untreated"] = fixed(total[ending] - total[f"treated_{ending}"])
            cells[f"{ending.capitalize()}: treated"] = fixed(total[f"treated_{ending}"])
        return cells

    return table(({"Trial": name}, numbers(run)) for name, run in (runs | {"All": rows}).items())


def adherence(stored: Stored) -> Table | None:
    levels, clock = grouped(stored.over_time("adherence"), "level"), stored.outcome_clock

    def numbers(rows: Sequence[Row]) -> Cells:
        # Whoever deviates at the very start never followed it.
        at_once, totals = rows[0]["deviated"], {name: sum(row[name] for row in rows) for name in _endings(stored)}
        return {
            "Never began": fixed(at_once) if at_once else None,
            "In the first interval": fixed(rows[0]["following"]),
            **{name.capitalize(): fixed(total - at_once * (name == "deviated")) for name, total in totals.items()},
            "In the last interval": fixed(sum(row["following"] for row in rows if row["t"] == clock.last)),
        }

    return table(
        ({_group(stored): stored.levels[level]}, numbers(levels[level])) for level in stored.levels if level in levels
    )


def _endings(stored: Stored) -> list[str]:
    rows = stored.rows("adherence")
    return [name for name in ("deviated", "censored", "events") if any(row[name] for row in rows)]


def _key(row: Row) -> tuple[str, int, str | None]:
    return row["event"], row["t"], row.get("level")


def _in_order(stored: Stored, rows: Iterable[Row]) -> list[Row]:
    events, levels = list(stored.events), {level: k for k, level in enumerate([*stored.levels, None])}
    return sorted(rows, key=lambda row: (events.index(row["event"]), row["t"], levels[row.get("level")]))


def _group(stored: Stored) -> str:
    config = stored.config
    if not config.treatment:
        return "Group"
    return "Arm" if config.trials else "Strategy" if config.strategies or config.treatment_changes else "Treatment"


def _place(stored: Stored, row: Row) -> Cells:
    everyone = "Usual care" if stored.config.treatment else "Everyone" if stored.levels else None
    return {
        "Outcome": stored.events[row["event"]] if len(stored.events) > 1 else None,
        **stored.outcome_clock.cell(row["t"]),
        _group(stored): stored.levels.get(row.get("level", ""), everyone),
    }


def _events(stored: Stored, row: Row) -> str | None:
    """Those observed up to its time. With trials, only all kinds together are counted."""
    level = row.get("level")
    if stored.config.trials:
        rows = stored.rows("adherence", level=level) if len(stored.events) == 1 else []
    else:
        rows = stored.rows("survival" if level is None else "survival_by_group", level=level, event=row["event"])
    return fixed(sum(own["events"] for own in rows if own["t"] <= row["t"])) if rows and "events" in rows[0] else None


def _risk(row: Row) -> str:
    return points(row["risk"], row["conf_low"], row["conf_high"])


def _difference(row: Row) -> str:
    return points(row["risk_difference"], row["difference_low"], row["difference_high"])


def _ratio(row: Row) -> str:
    return ratio(row["risk_ratio"], row["ratio_low"], row["ratio_high"])


def _to_spread(value: float | None, spread: float | None) -> str:
    """To the decimals that give `spread` about three digits."""
    return fixed(value, max(0, 2 - math.floor(math.log10(2 * spread)))) if spread else number(value)
