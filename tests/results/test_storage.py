import datetime
import json
import zlib

import arviz
import h5netcdf
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from oracles.conjugate import Means

import urnest as un
from urnest.loading import _known_class
from urnest.priors.parsing import parse_prior
from urnest.results import storage

MODEL = Means(un.Normal(0, 1))


@pytest.fixture
def path(tmp_path):
    MODEL.fit(["a", "b"], 1, 1, draws=50).save(tmp_path / "fit.nc")
    return tmp_path / "fit.nc"


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["<b>", "$x$", "a\\b", "a/b", "東京", "007", ""]),
        np.array(["nul\0", "two\nlines", "NA"], dtype=object),
        np.array(
            [7, "7", 1.5, True, datetime.date(2020, 1, 2), pd.Timestamp("2020-01-02 03:04")], dtype=object
        ),
        np.array([2**62 + 1, 2**62]),
        np.array([True, False]),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[ns]"),
        np.array([], dtype=str),
    ],
)
def test_labels_come_back_as_they_were(tmp_path, labels):
    fit = MODEL.fit(labels, 1, 1, draws=20)
    fit.save(tmp_path / "fit.nc")
    loaded = un.load(tmp_path / "fit.nc", model=MODEL)
    xr.testing.assert_identical(loaded.posterior, fit.posterior)
    xr.testing.assert_identical(loaded.data, fit.data)
    assert repr(loaded.data["group"].values) == repr(fit.data["group"].values)


def test_arviz_opens_it(path):
    assert arviz.summary(arviz.from_netcdf(path)).index.tolist() == ["mean[a]", "mean[b]"]


def test_sensitivity_and_its_cautions_are_kept(tmp_path):
    fit = MODEL.fit(["a"], 6, 1)
    fit.sensitivity()
    fit.save(tmp_path / "fit.nc")
    loaded = un.load(tmp_path / "fit.nc", model=MODEL)
    assert loaded.problems == fit.problems != []
    pd.testing.assert_frame_equal(loaded.known_sensitivity, fit.sensitivity())


def test_an_urn_with_a_function_is_stored_without_code():
    for urn in un.Urn(lambda i: 1 / i), parse_prior("Urn(lambda i: 1 / i)"):
        back = storage.decode(json.loads(json.dumps(storage.encode(urn, 6))), _known_class)
        assert back.chances(6).tolist() == urn.chances(6).tolist()


def test_a_users_own_model_must_be_given_again(path):
    with pytest.raises(un.DataError, match=r"your own code \(Means\).*model=model"):
        un.load(path)


@pytest.mark.parametrize("name", ["load", "read_table", "eval", "os.system"])
def test_a_file_cannot_choose_what_is_called(path, name):
    with h5netcdf.File(path, "r+") as file:
        text = file.attrs["urnest"].replace('"class": "Run"', f'"class": "{name}"')
        file.attrs.update(urnest=text, urnest_crc32=zlib.crc32(text.encode()))
    with pytest.raises(un.DataError, match="does not know"):
        un.load(path, model=MODEL)


def test_a_newer_format_is_refused(path):
    with h5netcdf.File(path, "r+") as file:
        file.attrs["urnest_format"] = storage.FORMAT + 1
    with pytest.raises(un.DataError, match="newer urnest"):
        un.load(path)


def test_other_files_are_refused(path, tmp_path):
    whole = path.read_bytes()
    for content in b"", b"a,b\n1,2\n", whole[: len(whole) // 2], whole.replace(b'"seed": 1', b'"seed": 2'):
        path.write_bytes(content)
        with pytest.raises(un.DataError, match="damaged"):
            un.load(path, model=MODEL)
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    with pytest.raises(un.DataError, match="not a fit that urnest saved"):
        un.load(tmp_path / "other.nc")


def test_a_changed_byte_in_the_draws_is_noticed(path):
    import h5py

    with h5py.File(path) as file:
        place = file["posterior/mean"].id.get_chunk_info(0).byte_offset + 100
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)
    with pytest.raises(un.DataError, match="damaged"):
        un.load(path, model=MODEL)


def test_a_small_file_that_unpacks_huge_is_refused(path):
    with h5netcdf.File(path, "r+") as file:
        file["posterior"].dimensions["vast"] = 2**34
        file["posterior"].create_variable("vast", ("vast",), float, chunks=(1024,))
    with pytest.raises(un.DataError, match="unpacks to 128 GB"):
        un.load(path, model=MODEL)
