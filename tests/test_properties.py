"""Whole drawn studies against the plain reference, and against themselves rearranged."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import riskset
from reference.agreement import assert_agrees, assert_same_results, check_counts, check_risk_set
from reference.examples import examples, results_of
from reference.risk_sets import people_of, person_periods
from reference.studies import CHOICES, Plan, config_of, drawn, plans

ESTIMABLE = {"people": 120, "baseline": "t", "formula": "age + site + lab + lab:t", "causes": "one"}
ESTIMABLE |= {"answered": True}
# A limit leaves a reference level one censored row, with no time observed.
UNBOUNDED_RATE = Plan(
    seed=1367,
    people=8,
    layout="late",
    grid="breaks",
    step=4,
    ties="event_first",
    censored_exit="last_seen",
    history="age * sqrt(t)",
    aggregate="since_last",
    link="exponential",
    numerator="age + site",
)


@examples(25)
@given(plans())
@example(UNBOUNDED_RATE)
def test_a_study_agrees_with_the_reference_or_deserves_its_refusal(plan):
    assert_agrees(config_of(plan))


@pytest.mark.parametrize("link", CHOICES["link"])
@pytest.mark.parametrize("layout", ["people", "spans", "periods"])
def test_every_layout_and_link_is_fitted_and_weighted(layout, link):
    plan = drawn(len(layout + link), layout=layout, link=link, numerator="sex", **ESTIMABLE)
    assert assert_agrees(config_of(plan)) == "agrees"


@examples(8)
@given(plans(formula="1", baseline="intervals", link="logit", numerator=None, causes="one", layout="spans"))
def test_start_stop_rows_give_the_references_risk_sets(plan):
    config = config_of(plan)
    results, rows = results_of(config), person_periods(people_of(config))
    check_risk_set(results, config, rows)
    check_counts(results, config, rows)


@examples(3)
@given(plans(numerator="sex", resources=(), **ESTIMABLE), st.sampled_from(CHOICES["resources"][1:]))
def test_row_order_batches_parts_and_threads_change_nothing(plan, resources):
    rearranged = config_of(replace(plan, resources=resources))
    for section in (rearranged["followup"], *rearranged["measurements"], *rearranged["records"].values()):
        section["source"] = section["source"][::-1]
    assert_same_results(riskset.run(config_of(plan)), riskset.run(rearranged))


@examples(3)
@given(
    plans(layout="spans", grid="whole", formula="1", link="logit", baseline="intervals", causes="one", numerator=None),
    st.integers(1, 4),
)
def test_nothing_after_an_intervals_start_changes_its_history(plan, t):
    config, start = config_of(plan), 4 * (t - 1)
    columns = ["id", "t", "lab", "stays", "derived"]

    def histories():
        return riskset.run(config).pandas("risk_set").query(f"t <= {t}").sort_values(["id", "t"], ignore_index=True)

    before = histories()
    labs, stays = config["measurements"][0], config["records"]["stays"]
    just_after = pd.DataFrame({"id": before.id.unique(), "day": start + 1e-6})
    changed = labs["source"].assign(lab=lambda rows: np.where(rows.day > start, 99, rows.lab))
    labs["source"] = pd.concat([changed, just_after.assign(lab=-99.0)])
    stays["source"] = pd.concat([stays["source"].query("day <= @start"), just_after.assign(cost=99)])
    pd.testing.assert_frame_equal(histories()[columns], before[columns])
