"""What is known at an interval's start: measurements, records, and SQL expressions restated in Python."""

import pandas as pd

from reference.clock import amount


def known(past, column):
    return [row[column] for row in past if row[column] is not None]


# Each takes the person's rows up to and including the present one.
EXPRESSIONS = {
    "lag(lab, 1, lab) OVER past": lambda past: past[-2:][0]["lab"],
    "lag(lab, 2) OVER past": lambda past: past[-3]["lab"] if len(past) > 2 else None,
    "avg(lab) OVER past": lambda past: sum(seen) / len(seen) if (seen := known(past, "lab")) else None,
    "max(lab) OVER past": lambda past: max(known(past, "lab"), default=None),
    "first_value(lab) OVER past": lambda past: past[0]["lab"],
    "sum(dose) OVER past": lambda past: sum(known(past, "dose")),
    "row_number() OVER past * age": lambda past: len(past) * past[-1]["age"],
    "coalesce(lab, 0) * dose": lambda past: (past[-1]["lab"] or 0) * past[-1]["dose"],
    "age * sqrt(t)": lambda past: past[-1]["age"] * past[-1]["t"] ** 0.5,
    "coalesce(lab_age, 0)": lambda past: past[-1]["lab_age"] or 0,
    "lag(lab, 2, 0) OVER past": lambda past: past[-3]["lab"] if len(past) > 2 else 0,
    "lag(earlier) OVER past": lambda past: past[-2]["earlier"] if len(past) > 1 else None,
    "min(earliest) OVER past": lambda past: min(known(past, "earliest"), default=None),
    "lag(lowest, 1, dose) OVER past": lambda past: past[-2]["lowest"] if len(past) > 1 else past[-1]["dose"],
    "bool_or(recent_low = 1) OVER past::INTEGER": lambda past: int(any(row["recent_low"] for row in past)),
    "count(DISTINCT costs_1) OVER past": lambda past: len({row["costs_1"] for row in past}),
    "cost <> 3": lambda past: past[-1]["cost"] != 3,
    "due = 1": lambda past: past[-1]["due"] == 1,
    "lab > 1": lambda past: past[-1]["lab"] is not None and past[-1]["lab"] > 1,
    "cost > 2": lambda past: past[-1]["cost"] > 2,
}


def rows_of(section):
    rows = section["source"].to_dict("records")
    return [{column: None if pd.isna(value) else value for column, value in row.items()} for row in rows]


def by_person(section):
    people = {}
    for row in rows_of(section):
        people.setdefault(row[section["id"]], []).append(row)
    return people


def measured(section, rows, clock, start):
    values = {}
    for column in section["columns"]:
        dated = [(clock.time(row[section["time"]]), row[column]) for row in rows if row[column] is not None]
        time, value = max((pair for pair in dated if pair[0] <= start), default=(None, None))
        values |= {column: value, f"{column}_age": None if time is None else float(start - time)}
    return values


def windows_of(config):
    """A section for each column that the records make, which holds only the rows with its codes."""
    windows = {}
    for name, section in config.get("records", {}).items():
        if "each" not in section:
            windows[name] = section
            continue
        each, rows = section["each"], section["source"]
        groups = each.get("values") or each["prefixes"]
        for group, codes in groups.items() if isinstance(groups, dict) else ((code, [code]) for code in groups):
            cells, codes = rows[each["column"]].astype(str), tuple(map(str, codes))
            matches = cells.isin(codes) if "values" in each else cells.str.startswith(codes)
            windows[f"{name}_{group}"] = section | {"source": rows[matches]}
    return windows


def looked_back(section, rows, clock, start):
    window = amount(section["window"]) if "window" in section else float("inf")
    picked = [row for row in rows if "where" not in section or EXPRESSIONS[section["where"]]([row])]
    aged = [(start - clock.time(row[section["time"]]), row) for row in picked]
    inside = [(age, row) for age, row in aged if 0 <= age < window]
    match section.get("aggregate", "count"):
        case "count":
            return len(inside)
        case "any":
            return int(bool(inside))
        case "sum":
            return sum(row[section["column"]] for _, row in inside)
        case "since_last":
            return min((float(age) for age, _ in inside), default=None)
