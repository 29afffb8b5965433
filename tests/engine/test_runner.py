from concurrent.futures import ThreadPoolExecutor

import loky
import numpy as np
import pytest

import urnest as un
from urnest.engine import runner

ANSWERS = un.Rasch().simulate(300, difficulty=[-1, 0, 1, 0.5], seed=1)


def fitted(model=None, **options):
    return (model or un.Rasch()).fit(ANSWERS, seed=1, **{"draws": 150} | options)


def test_one_seed_gives_one_result_wherever_the_chains_run():
    with ThreadPoolExecutor(1) as thread, ThreadPoolExecutor(4) as threads:
        results = [fitted(executor=each).posterior for each in (None, thread, threads)]
    with loky.ProcessPoolExecutor(1) as process:
        results.append(fitted(executor=process).posterior)
    assert all(each.equals(results[0]) for each in results)


def test_the_clock_does_not_change_what_is_drawn(monkeypatch):
    usual = fitted().posterior
    monkeypatch.setattr(runner, "_SLICE_SECONDS", 0.0)
    assert fitted().posterior.equals(usual)


def test_the_atoms_outgrow_their_first_storage():
    urn = un.DirichletProcess(100, un.Normal(0, 1))
    fit = fitted(un.Rasch(mixing=urn), chains=1)
    assert 0.8 < float(fit.clusters().mean()) / urn.expected_clusters(300) < 1.2


def test_a_run_goes_on_until_the_stopping_rule_is_met():
    fit = fitted(draws=None)
    assert fit.summary()["ess"].min() >= 1000
    assert fit.summary()["r_hat"].max() < 1.01


class Counting:
    stages, budget, sweeps = (5,), 20_000, 0

    def advance(self, draws, thin, tuning):
        self.sweeps += draws * thin
        return {"sweep": self.sweeps - thin * np.arange(draws)[::-1]}

    def retune(self, draws):
        pass


def test_a_hopeless_run_ends_at_its_budget_evenly_thinned():
    options = {"seed": 1, "chains": 4, "draws": None, "progress": False, "executor": None}
    outcome = runner.run_chains(lambda rng: Counting(), lambda draws: np.inf, **options)
    sweeps = outcome.draws["sweep"]
    assert sweeps.size <= 10_000
    assert (np.diff(sweeps) == outcome.thin).all()
    assert sweeps.max() == pytest.approx(Counting.budget, rel=0.01)
