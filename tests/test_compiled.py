"""The compiled loops: their cache, and the same results when Python runs them and checks every index."""

import os
import pickle
import subprocess
import sys

import numba
import numpy as np
import pandas as pd
import pytest

import riskset
from riskset.glm.elementary import exponentiate, logarithm
from riskset.glm.quantiles import Runs, quantiles

MULTIPLY = """
import numpy as np
from riskset.weights.paths import _multiply_along as loop
print(loop(np.array([1, 2]), np.array([0, 2, 3]), np.array([2.0, 3.0, 5.0])).tolist(), len(loop.stats.cache_hits))
"""
MODELS = [{}, {"link": "cloglog"}, {"link": "exponential"}, {"penalty": "firth"}]


def in_a_new_process(script, **variables):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    return subprocess.check_output([sys.executable, "-c", script], env=environment)


def test_a_loop_is_compiled_once_and_then_loaded(tmp_path):
    assert in_a_new_process(MULTIPLY, NUMBA_CACHE_DIR=str(tmp_path)).split(b"]") == [b"[2.0, 6.0, 5.0", b" 0\n"]
    assert in_a_new_process(MULTIPLY, NUMBA_CACHE_DIR=str(tmp_path)).split(b"]") == [b"[2.0, 6.0, 5.0", b" 1\n"]


def test_having_nowhere_to_keep_the_cache_is_no_obstacle():
    only_if_named = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    assert in_a_new_process(MULTIPLY, **only_if_named).startswith(b"[2.0, 6.0, 5.0] 0")


def tables_of(model):
    rng, n = np.random.default_rng(3), 90
    entry = rng.choice([0, 0, 1.5], n)
    people = pd.DataFrame({"id": range(n), "entry": entry, "exit": entry + rng.uniform(0.1, 16, n)})
    people["site"], people["x"] = rng.choice(list("abc"), n), np.where(entry + rng.random(n) > 2.4, np.nan, entry / 2)
    people["x"], people["family"] = people.x + rng.normal(size=n), people.id // 2
    people["status"] = np.where(people.site == "c", "died", rng.choice(["lost", "died"], n))
    followup = {"source": people, "id": "id", "entry": "entry", "exit": "exit", "status": "status"}
    config = {
        "followup": followup | {"censored": ["lost"], "event": ["died"], "cluster": "family"},
        "intervals": {"width": 1, "horizon": 14},
        "model": {"formula": "site + x + x:t", "baseline": "t", "missing": "drop", **model},
        "weights": {"by": "site", "bootstrap": 2 * (not model)},
        "resources": {"batch_rows": 200},
    }
    results = riskset.run(config)
    names = ["coefficients", "calibration", "weight_summary", "balance", "survival_by_group"]
    return [*map(results.pandas, names), riskset.predict(results, config)]


def test_python_gives_what_the_machine_code_gives():
    script = "import pickle, sys, test_compiled as t; pickle.dump([*map(t.tables_of, t.MODELS)], sys.stdout.buffer)"
    for model, interpreted in zip(MODELS, pickle.loads(in_a_new_process(script, NUMBA_DISABLE_JIT="1")), strict=True):
        for ours, theirs in zip(tables_of(model), interpreted, strict=True):
            pd.testing.assert_frame_equal(ours, theirs, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("fetched", [0, 300, 10**6])
@pytest.mark.parametrize("seed", range(5))
def test_quantiles_by_histograms_are_numpys(seed, fetched, monkeypatch):
    monkeypatch.setattr("riskset.glm.quantiles.FEW_ENOUGH_TO_FETCH", fetched)
    rng = np.random.default_rng(seed)
    values = np.concatenate([rng.standard_cauchy(3000) * 10.0 ** rng.integers(-9, 9), rng.integers(-2, 3, 2000)])
    strata, counts = rng.integers(0, 3, len(values)).astype(np.int32), rng.integers(1, 4, len(values))
    samples = [np.repeat(values[strata == k], counts[strata == k]) for k in range(3)]
    wanted = [0, 0.013, 0.5, 0.75, 1]
    extents = (np.array([of(sample) for sample in samples]) for of in (len, min, max))
    found = quantiles(lambda bins: bins.tally(Runs.of_single_values(values, counts, strata)), [wanted] * 3, *extents)
    np.testing.assert_allclose(found, [np.quantile(sample, wanted) for sample in samples], rtol=1e-12)


def test_the_vectorised_exp_and_log_are_numpys():
    rng = np.random.default_rng(0)
    exponents = np.concatenate([[0, -680, 680], rng.uniform(-680, 680, 500), rng.normal(size=500)])
    powers = exponents.copy()
    numba.njit(lambda values: exponentiate(values))(powers)
    log = numba.njit(lambda value: logarithm(value))

    np.testing.assert_allclose(powers, np.exp(exponents), rtol=1e-13)
    np.testing.assert_allclose([*map(log, powers)], np.log(powers), rtol=1e-14)
    assert (powers[0], log(1.0), log(0.0)) == (1, 0, -np.inf)
