"""How spells are held and passed over: in any order of arrival, in bytes, as rare flags, and a block at a time."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from pytest import approx

import riskset
from publishing import database
from reference.agreement import assert_agrees
from reference.examples import dated, estimates, run, study
from riskset import DataError
from riskset.engine.streams import stream
from riskset.glm.predictor import block_end
from riskset.risksets.assembly import Assembly, People, put_in_time_order

FLAGS = [f"f{k}" for k in range(17)]


@pytest.mark.parametrize("seed", range(20))
def test_spells_find_their_places_in_any_order(seed):
    rng = np.random.default_rng(seed)
    person = np.sort(rng.choice(60, 25, replace=False)) + 1
    spells, step = rng.integers(1, 7, 25), rng.integers(1, 3, 25)
    first = np.concatenate([3 + own * np.arange(count) for count, own in zip(spells, step, strict=True)])
    rows = pd.DataFrame({"person": person.repeat(spells), "first": first.astype(np.int32)})
    rows = rows.assign(number=rng.random(len(rows)), code=rng.integers(0, 256, len(rows), np.uint8))
    arriving = pa.Table.from_pandas(rows.sample(frac=1, random_state=seed), preserve_index=False)
    edges = np.array([0, 1, 10, 25])

    assembly = Assembly(People(person, spells, np.where(step == 1, 3, -1)), edges, ["number"], ["code"])
    assembly.fill(arriving.schema, arriving.to_batches(7), threads=2)
    for number in range(3):
        expected = rows[rows.person.isin(person[edges[number] : edges[number + 1]])]
        narrow, (numbers, codes, _) = assembly.batch_at(number, np.array([0, -1]))
        put_in_time_order(expected.person.to_numpy(), narrow["first"], found := [narrow["first"], *numbers, *codes])
        assert [own.tolist() for own in found] == [expected[name].tolist() for name in ("first", "number", "code")]


@pytest.mark.parametrize("seed", range(20))
def test_a_block_has_a_spell_and_starts_none_past_its_rows(seed):
    rng = np.random.default_rng(seed)
    start = np.append(0, np.cumsum(rng.choice([1, 2, 30, 500], 200, p=rng.dirichlet(np.ones(4)))))
    for begin in range(0, 200, 7):
        end = block_end(start, begin, 200, (50, 100))
        assert begin < end <= min(begin + 50, 200)
        assert start[end - 1] - start[begin] < 100


def people_with(size=400, seed=0, **columns):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame({"id": range(size), "exit": rng.uniform(0.1, 4, size)})
    people["status"] = rng.choice(["lost", "died", "done"], size, p=[0.5, 0.3, 0.2])
    return people.assign(**{name: make(rng, size) for name, make in columns.items()})


def test_whole_numbers_on_both_sides_of_a_byte():
    people = people_with(
        fits=lambda rng, n: rng.choice([0, 7, 254], n),
        over=lambda rng, n: rng.choice([0, 100, 255], n),
        under=lambda rng, n: rng.choice([-1, 0, 3], n),
        lacking=lambda rng, n: pd.array(rng.choice([None, 1, 2, 254], n), "Int64"),
        holds=lambda rng, n: rng.random(n) < 0.5,
    )
    names = ["fits", "over", "under", "lacking", "holds"]
    results = run(people, model={"formula": " + ".join(names), "baseline": "1", "missing": "drop"})

    rows = people.loc[people.index.repeat(np.ceil(people.exit))].dropna().reset_index(drop=True)
    lost = (rows.status == "lost") & (rows.groupby("id").cumcount() + 1 == np.ceil(rows.exit))
    expected = sm.Logit(lost, sm.add_constant(rows[names].astype(float))).fit(disp=0, tol=1e-12).params
    assert list(estimates(results).values()) == approx(expected.tolist(), abs=1e-8)


def test_many_columns_on_long_spells_agree_with_the_reference():
    numbers = dict.fromkeys((f"x{k}" for k in range(11)), lambda rng, n: rng.normal(size=n))
    formula = " + ".join([*numbers, "x0:t", "x1:t"])
    assert_agrees(study(people_with(**numbers), model={"formula": formula}, weights={}))


def flagged():
    flags = dict.fromkeys(FLAGS, lambda rng, n: (rng.random(n) < 0.15).astype(int))
    return people_with(x=lambda rng, n: rng.normal(size=n), site=lambda rng, n: rng.choice(list("abc"), n), **flags)


def test_many_rare_flags_agree_with_the_reference():
    formula = " + ".join(["site", *FLAGS[:8], "x", *FLAGS[8:], "f0:x", "f1:t"])
    assert_agrees(study(flagged(), model={"formula": formula, "baseline": "t"}, weights={}))


def test_flags_change_no_limit_of_a_comparison(monkeypatch):
    sections = {
        "model": {"formula": " + ".join(FLAGS)},
        "treatment": {"column": "f0", "formula": " + ".join(["site", *FLAGS[1:]])},
        "outcome": {"formula": "f0 + f1 + f2 + x"},
    }
    looked_up = run(flagged(), **sections)
    monkeypatch.setattr("riskset.risksets.cohort.MANY_FLAGS", 100)
    as_columns = run(flagged(), **sections)
    for table in "survival_by_group", "standardized_contrasts", "balance", "table_one", "model_term_tests":
        pd.testing.assert_frame_equal(looked_up.pandas(table), as_columns.pandas(table), rtol=1e-6, atol=1e-9)


def test_what_was_a_flag_in_the_fit_may_be_any_number_in_a_prediction():
    results = riskset.run(study(flagged(), model={"formula": " + ".join([*FLAGS, "x"]), "baseline": "1"}))
    values = dict.fromkeys(FLAGS, 0.0) | {"f3": 0.5, "f9": 1.0, "x": 2.0}
    beta = estimates(results)
    odds = np.exp(beta["intercept"] + sum(beta[name] * value for name, value in values.items()))
    found = riskset.predict(results, pd.DataFrame([{"id": 1, "t": 1, **values}]))
    assert found.hazard.tolist() == approx([odds / (1 + odds)])


def test_a_window_that_is_a_treatment_a_category_and_a_bit():
    rng, people = np.random.default_rng(1), people_with()
    claims = pd.DataFrame({"id": rng.integers(0, 400, 900), "day": -1, "dx": rng.integers(0, 3, 900)})
    had = {f"dx_{k}": people.id.isin(claims.id[claims.dx == k]).astype(int) for k in range(3)}
    sections = {"model": {"formula": "C(dx_1) + dx_2"}, "treatment": {"column": "dx_0", "formula": "dx_2"}}
    entry = dated(claims, aggregate="any", each={"column": "dx", "values": [0, 1, 2]})
    windows, columns = run(people, records={"dx": entry}, **sections), run(people.assign(**had), **sections)
    for table in "model_coefficients", "survival_by_group":
        pd.testing.assert_frame_equal(windows.pandas(table), columns.pandas(table), rtol=1e-9)


def test_an_error_late_in_a_stream_is_explained():
    rows = "(SELECT if(range < 20_000_000, '1', 'one')::INTEGER AS number FROM range(20_000_001))"
    with pytest.raises(DataError, match="'one'"), database() as db, stream(db, "rows", relation=rows) as (_, chunks):
        sum(map(len, chunks))
