"""Treatment, strategies, trials and the outcome model on person-period rows, by copying everybody as textbooks do."""

import numpy as np
import pandas as pd
from scipy.special import expit

EVENTS, SITES = ["stroke", "died"], 5
STRATEGIES = {
    "never": ("0", lambda rows: 0.0 * rows.t),
    "grace": ("CASE WHEN t >= 2 THEN 1 END", lambda rows: np.where(rows.t >= 2, 1, np.nan)),
    "random": ("CASE WHEN x > 0 THEN 0.75 ELSE 0.25 END", lambda rows: np.where(rows.x > 0, 0.75, 0.25)),
}


def months(seed, people=240, intervals=4, changes=True, gaps=False):
    """In a few clusters, with unequal sampling weights."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        age, size, treated = rng.normal(), rng.uniform(0.5, 2), 0
        for t in range(1, intervals + 1):
            x = rng.normal()
            treated = int(rng.random() < expit(-0.6 + 0.6 * x + 1.6 * treated)) if changes or t == 1 else treated
            chances = [0.12 * expit(x) * 2, 0.1 * expit(age - treated) * 2.5, 0.07]
            status = rng.choice(["lost", *EVENTS, "followed"], p=[*chances, 1 - sum(chances)])
            if status != "followed" or not gaps or rng.random() > 0.1:
                rows.append((person, person % SITES, size, age, t, x, treated, rng.random() < 0.6, status))
            if status != "followed":
                break
    return pd.DataFrame(rows, columns=["id", "site", "size", "age", "t", "x", "treated", "eligible", "status"])


def regression(x, y, weights):
    beta = np.zeros(x.shape[1])
    for _ in range(9):
        p = expit(x @ beta)
        beta += np.linalg.solve(x.T @ (x * (weights * p * (1 - p))[:, None]), x.T @ (weights * (y - p)))
    return beta


def design(rows, columns):
    return np.column_stack([np.ones(len(rows)), *(rows.eval(name).to_numpy(float) for name in columns)])


def chance(rows, used, y, columns):
    """Fitted on the rows that are `used`, for every row."""
    x, used = design(rows, columns), np.asarray(used)
    return expit(x @ regression(x[used], np.asarray(y)[used], rows["size"].to_numpy()[used]))


def trial_rows(rows, per_protocol, horizon):
    """The positions of each trial's first row and of its rows; and which rows lie in a trial or end one."""
    ids, t, treated = rows.id.to_numpy(), rows.t.to_numpy(), rows.treated.to_numpy()
    pairs, needed = [], np.zeros(len(rows), bool)
    for m in rows.eligible.to_numpy().nonzero()[0]:
        for k in range(m, min(m + horizon, len(rows))):
            if ids[k] != ids[m] or t[k] - t[m] != k - m:
                break
            needed[k] = True
            if per_protocol and treated[k] != treated[m]:
                break
            pairs.append((m, k))
    return *np.array(pairs).T, needed


def analysis(rows, kind, ties, target="everyone", horizon=99, bounds=(0, np.inf)):
    """The outcome's rows, its coefficients, the standardised risks and the curves, with `size` as sampling weights."""
    rows = rows.assign(first=~rows.id.duplicated(), was=rows.groupby("id").treated.shift(fill_value=0))
    is_trial, needed = kind in ("per_protocol", "intention_to_treat"), np.ones(len(rows), bool)
    if is_trial:
        start, row, needed = trial_rows(rows, kind == "per_protocol", horizon)
    at_risk = ~rows.status.isin(EVENTS).to_numpy() | (ties == "censoring_first")
    lost, taken = rows.status == "lost", rows.treated == 1
    staying = np.where(at_risk, 1 - chance(rows, at_risk & needed, lost, ["x", "treated"]), 1)
    rows["censoring"] = (1 - chance(rows, at_risk & needed, lost, ["age"])) / staying * ~lost

    strata = {
        "at_baseline": [rows["first"]],
        "intention_to_treat": [],
        "per_protocol": [rows.was == 0, rows.was == 1],
    }.get(kind, [rows["first"], ~rows["first"] & (rows.was == 0), rows.was == 1])
    p, numerator = np.full((2, len(rows)), np.nan)
    for used in strata:
        p[used] = chance(rows, used & needed, taken, ["x", "age"])[used]
        numerator[used] = chance(rows, used & needed, taken, ["age"])[used]
    multiplier = pd.Series({"everyone": 1 + 0 * p, "treated": p, "overlap": p * (1 - p)}[target]).fillna(1)

    def factor(prescribed):
        return pd.Series(np.where(taken, prescribed / p, (1 - prescribed) / (1 - p))).fillna(1) * multiplier

    rows["step"] = factor(numerator) if target == "everyone" else factor(0.5) * np.where(np.isnan(p), 1, 2)
    rules = STRATEGIES if kind == "strategies" else {"0": ("", lambda rows: 0), "1": ("", lambda rows: 1)}
    clones = pd.concat(rows.assign(level=name, step=factor(rule(rows))) for name, (_, rule) in rules.items())
    if is_trial:
        first = rows.iloc[start].reset_index(drop=True)
        later = rows.iloc[row].reset_index(drop=True)
        found = first.assign(trial=first.t, t=later.t - first.t + 1, status=later.status, level=first.t)
        found = found.assign(censoring=later.censoring, step=np.where(start == row, 1, later.step))
    else:
        found = (clones if kind == "strategies" else rows.assign(level="")).reset_index(drop=True)
    weight = (found.censoring * found.step).groupby([found.id, found.level]).cumprod()
    found = found.assign(weight=weight.clip(*bounds) * found["size"])[weight > 0]

    columns = [f"level == '{name}'" for name in list(rules)[1:]] if kind == "strategies" else ["treated"]
    columns = ["t", *columns, "age", *["x", "trial"] * is_trial, f"({columns[0]}) * t"]
    coefficients, left = {}, found
    for event in EVENTS:
        coefficients[event] = regression(
            design(left, columns), (left.status == event).to_numpy(), left.weight.to_numpy()
        )
        left = left[left.status != event]

    people = rows[rows.eligible].assign(trial=rows.t) if is_trial else rows[rows.t == 1]
    other = np.where(taken, 1 - p, p)[people.index]
    counts = people["size"] * {"everyone": 1, "treated": people.treated, "overlap": other}[target]
    standardised, curves = {}, {}
    for number, level in enumerate(rules):
        free, risks = 1, dict.fromkeys(EVENTS, 0)
        for t in range(1, found.t.max() + 1):
            x = design(people.assign(t=t, treated=number, level=level), columns)
            for event in EVENTS:
                hazard = expit(x @ coefficients[event])
                risks[event], free = risks[event] + free * hazard, free * (1 - hazard)
                standardised[level, t, event] = np.average(risks[event], weights=counts)
        own = clones[clones.level == level]
        curves |= {} if is_trial else _curve(level, own, staying, ties)
    return found, pd.DataFrame(coefficients), pd.Series(standardised), pd.Series(curves, dtype=float)


def _curve(level, rows, staying, ties):
    weight = rows["size"] * (rows.step / staying).groupby(rows.id).cumprod()
    weight = weight * staying if ties == "event_first" else weight * (rows.status != "lost")
    free, risks, found = 1, dict.fromkeys(EVENTS, 0), {}
    for t, own in weight.groupby(rows.t):
        hazards = {event: own[rows.status[own.index] == event].sum() / own.sum() for event in EVENTS}
        for event in EVENTS:
            found[level, t, event] = risks[event] = risks[event] + free * hazards[event]
        free *= 1 - sum(hazards.values())
    return found


def config_of(rows, kind, ties, target="everyone", horizon=None, truncated=False):
    is_trial, compared = (
        kind in ("per_protocol", "intention_to_treat"),
        "strategy" if kind == "strategies" else "treated",
    )
    statuses = {"status": "status", "censored": "lost", "event": EVENTS, "other": "followed", "ties": ties}
    design = {"cluster": "site", "sampling_weight": "size", "gaps": "uninformative"}
    treatment = {"column": "treated", "formula": "x + age", "baseline": "1", "target": target}
    treatment |= {"numerator": "age"} if target == "everyone" else {}
    treatment |= {} if is_trial else {"assigned": "at_baseline" if kind == "at_baseline" else "every_interval"}
    by_time = "I(strategy == 'grace'):t" if kind == "strategies" else "treated:t"
    outcome = {"formula": f"{compared} + age{' + x + trial' * is_trial} + {by_time}", "baseline": "t"}
    return {
        "followup": {"source": rows, "id": "id", "interval": "t", **statuses, **design},
        "model": {"formula": "x + treated", "baseline": "1"},
        "weights": {"numerator": "age", "truncate": {"percentiles": [10.3, 90.3]}},
        "treatment": treatment,
        "strategies": {name: sql for name, (sql, _) in STRATEGIES.items()} if kind == "strategies" else {},
        "trials": {"eligible": "eligible", "analysis": kind, "horizon": horizon} if is_trial else None,
        "outcome": outcome | {"weights": "stabilized_truncated" if truncated else "stabilized"},
    }
