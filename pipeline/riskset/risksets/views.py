"""The views that expand spells into risk sets, and give the study's columns their own names back."""

from collections.abc import Sequence

from riskset.config.quoting import column, literal
from riskset.engine.templates import render
from riskset.plan.order import Order


def risk_set_views(order: Order, spells: str) -> dict[str, str]:
    plan, first = order.plan, order.plan.models[0]
    shown = published([name for name in plan.shown if name not in plan.hidden], ("id", "t", "censored"))
    if len(plan.statuses.causes) > 1 and "cause" not in map(str.lower, shown):
        shown["cause"] = f"CASE WHEN t = last_t AND outcome > 0 THEN {literal(plan.statuses.causes)}[outcome] END"
    counted = published(first.columns, ("t", "at_risk", "censored"))
    return {
        "risk_set": render("4_results/risk_set", columns=shown, last_t=order.risk_set.last_t, spells=spells),
        "sufficient_statistics": render(
            "4_results/sufficient_statistics", columns=counted, response=order.response(first), spells=spells
        ),
    }


def published(names: Sequence[str], ours: Sequence[str]) -> dict[str, str]:
    """A column that has the name of one of the view's own gains _value."""
    taken, columns = {name.lower() for name in (*ours, *names)}, {}
    for name in names:
        shown = name
        while name.lower() in ours and shown.lower() in taken:
            shown += "_value"
        columns[shown] = column(name)
    return columns
