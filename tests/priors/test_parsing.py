import pickle

import pytest

import urnest as un
from urnest.priors.parsing import parse_prior


@pytest.mark.parametrize(
    "prior",
    [
        un.Normal(-1 / 3, 1e-7),
        un.DirichletProcess(un.Gamma(2, 1), un.GIG(-0.5, un.LogNormal(0, 1), 2)),
        un.DirichletProcess(1, un.Normal(mean_sd=un.NormalInverseGamma(0, 1, 2, 3))),
        un.PowerUrn(1, 1.5, (un.Normal(0, 1), un.Geometric(un.Beta(1, 2)))),
        un.Urn([0.5]),
    ],
)
def test_a_repr_parses_back(prior):
    assert parse_prior(repr(prior)) == prior


def test_arithmetic_and_plain_values():
    assert parse_prior(" un.LogNormal(log(1), log_sd=1 / 2)") == un.LogNormal(0, 0.5)
    assert parse_prior("{'Q1': -0.5, 7: 1}") == {"Q1": -0.5, 7: 1}


def test_an_urn_takes_a_typed_function():
    urn = pickle.loads(pickle.dumps(parse_prior("Urn(lambda i: 1 / i**2)")))
    assert urn.chances(4).tolist() == [1, 1 / 4, 1 / 9, 1 / 16]
    assert parse_prior(repr(urn)) == urn


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Lognormal(0, 1)", "Did you mean LogNormal"),
        ("Gamma(2, scale=1)", r"Write Gamma\(shape, rate\)"),
        ("Normal(0, -1)", "sd is -1"),
        ("Normal(0, 1", "not understood"),
        ("Normal(0, 9**9**9**9)", "not understood"),
        ("Normal(0, 1).__class__", "not a number or a prior"),
        ("", "not understood"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(un.DataError, match=message):
        parse_prior(text)


def test_nothing_is_evaluated(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    for text in code, f"Normal({code}, 1)", f"Urn(lambda i: {code})":
        with pytest.raises(un.DataError):
            parse_prior(text).chances(3)
    assert not (tmp_path / "ran").exists()
