import json
import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import urnest as un

QUICK = {"chains": 1, "draws": 40}
PAIRS = un.Study(un.PairedExponential(), {"ratio": 2.0}, sizes=[10, 30], replicates=3, options=QUICK)


def assert_same(first, second):
    for name, table in first.tables().items():
        pd.testing.assert_frame_equal(table, second.tables()[name], check_exact=True)


@pytest.fixture(scope="module")
def serial():
    return PAIRS.run(workers=1)


def killing(marker, always=False):
    """A measure that kills the worker which fits the second replicate at n = 30."""
    seed, parent = un.lab.replicate.Plan(None, {}, {}, None, None, 0).heading(30, 1)["seed"], os.getpid()

    def measure(fit, truth):
        if fit.run.seed == seed and os.getpid() != parent and (always or not marker.exists()):
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {}

    return replace(PAIRS, measure=measure)


def test_local_processes_give_the_same_tables_though_one_is_killed(serial, tmp_path):
    assert_same(killing(tmp_path / "killed").run(workers=2), serial)
    assert (tmp_path / "killed").exists()


def test_dask_gives_the_same_tables_though_a_worker_is_killed(serial, tmp_path):
    distributed = pytest.importorskip("distributed")
    where = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    # Even without a dashboard the scheduler serves a status page, by default on a fixed port.
    where["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **where) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert_same(killing(tmp_path / "killed").run(executor=client), serial)
    assert (tmp_path / "killed").exists()


def test_a_broken_executor_is_replaced(serial, tmp_path):
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        pytest.warns(RuntimeWarning, match="last 3 replicates"),
    ):
        assert_same(killing(tmp_path / "killed").run(executor=pool, workers=1), serial)


def test_a_replicate_that_always_kills_its_worker_is_reported(tmp_path):
    study = replace(killing(tmp_path / "killed", always=True), sizes=[30], replicates=1)
    study.run(tmp_path / "store", workers=1)
    results = replace(study, replicates=2).run(tmp_path / "store", workers=2)
    assert results.failures[["n", "replicate"]].values.tolist() == [[30, 1]]
    assert results.summary()[["fits", "failed"]].values.tolist() == [[1, 1]]


def test_a_stopped_study_resumes_and_grows(serial, tmp_path, monkeypatch):
    ran, run = [], un.lab.replicate.Plan.run

    def interrupted(plan, *key):
        ran.append(key)
        if len(ran) == 3:
            raise KeyboardInterrupt
        return run(plan, *key)

    monkeypatch.setattr(un.lab.replicate.Plan, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        replace(PAIRS, sizes=[30]).run(tmp_path, workers=1)
    (tmp_path / "n30-0.json").write_text('{"n": 3')
    assert_same(PAIRS.run(tmp_path, workers=1), serial)
    assert sorted(ran[3:]) == [(10, 0), (10, 1), (10, 2), (30, 0), (30, 2)]


def test_a_store_refuses_another_study(tmp_path):
    def study(power, scale, **changes):
        model = un.PairedExponential(mixing=un.Urn(lambda i: i**-power))
        truth = {"rate": lambda n, rng: scale * rng.random(n)}
        return replace(PAIRS, model=model, truth=truth, sizes=[10], replicates=1, **changes)

    study(1, 1).run(tmp_path, workers=1)
    before = {path.name: path.read_text() for path in tmp_path.iterdir()}
    study(1, 1).run(tmp_path, workers=1)
    for other, part in (study(2, 1), "model"), (study(1, 2), "truth"), (study(1, 1, seed=5), "seed"):
        with pytest.raises(un.DataError, match=part):
            other.run(tmp_path, workers=1)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before
    assert json.loads(before["n10-0.json"])["estimates"]["truth"] == [2.0]


def test_a_replicate_can_be_fitted_again(serial):
    assert PAIRS.refit(30, 2).summary()["mean"].item() == serial.estimates["mean"].iloc[-1]


def test_a_failed_replicate_is_reported():
    study = replace(PAIRS, measure=lambda fit, truth: {"inverse": 1 / (fit.data.sizes["unit"] - 10)})
    results = study.run(workers=1)
    assert list(results.failures["n"]) == [10] * 3
    assert list(results.measures["inverse"]) == [0.05] * 3
    assert "ZeroDivisionError" in str(results)
    with pytest.raises(un.DataError, match=r"Every replicate.*ZeroDivisionError"):
        replace(study, sizes=[10]).run(workers=1)


@pytest.mark.parametrize(
    ("model", "truth", "options", "expected"),
    [
        (un.Rasch(), {"difficulty": {"b": 0, "a": 1, "c": 5}}, {}, [-2, -1, 3]),
        (un.Rasch(reference="item1"), {"difficulty": [[1, 2], 3]}, {"partial_credit": True}, [1, 2]),
        (
            un.Weibull(),
            {"coef": {"dose": 1}, "censoring": 2, "resolution": 0.1, "group_size": 2},
            {},
            [1.5, 1],
        ),
        (un.PoissonMixture(), {"coef": [0.5, -1], "exposure": 3}, {}, [0.5, -1]),
        (un.MetaAnalysis(), {"mean": -0.3, "direction": "negative"}, {}, [-0.3, 0.2]),
        (un.NormalSelection(), {"mean": 3, "sd": 2}, {"population": "size"}, [3, 2]),
    ],
)
def test_every_model_is_compared_with_its_truth(model, truth, options, expected):
    results = un.Study(model, truth, sizes=400, replicates=1, options=QUICK | options).run(workers=1)
    rows = results.estimates.dropna(subset="truth")
    assert list(rows["truth"]) == pytest.approx(expected)
    assert (abs(rows["mean"] - rows["truth"]) < 6 * rows["sd"]).all()


def test_ranks_are_uniform_when_the_truth_is_drawn_from_the_prior(tmp_path):
    prior, urn = un.LogNormal(0, 0.5), un.DirichletProcess(1, un.Gamma(2, 2))
    study = un.Study(
        un.PairedExponential(prior, urn), {"ratio": prior}, sizes=5, replicates=60, options=QUICK
    )
    results = study.run(workers=1)
    rows, (summary,) = results.estimates, results.summary().itertuples()
    assert stats.kstest(np.log(rows["truth"]), stats.norm(0, 0.5).cdf).pvalue > 0.001
    assert stats.kstest(rows["rank"], "uniform").pvalue > 0.001
    assert summary.coverage == rows["truth"].between(rows["lower"], rows["upper"]).mean()
    assert summary.bias == pytest.approx((rows["median"] - rows["truth"]).mean())
    assert all(results.plot(name).axes[0].has_data() for name in results.plots)
    results.export(tmp_path / "study.csv")
    assert pd.read_csv(tmp_path / "study.csv")["coverage"][0] == pytest.approx(summary.coverage)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"truth": {"shape": 2}}, "shape"),
        ({"options": {"seed": 1}}, "seed"),
        ({"sizes": [10, 0.5]}, "sizes"),
        ({"sizes": []}, "sizes"),
        ({"replicates": 10**9}, "replicates"),
        ({"model": un.Rasch}, "model"),
        ({"model": un.NormalSelection(), "truth": {}, "radius": 1}, "radius"),
    ],
)
def test_a_bad_study_is_refused_before_any_fit(change, word):
    with pytest.raises(un.DataError, match=word):
        replace(PAIRS, **change).run()
