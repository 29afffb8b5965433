"""Files of every format so far still load, and give their outputs."""

import json
from pathlib import Path

import pytest
from samples import SAMPLES, table

import urnest as un
from urnest.results.storage import FORMAT


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize("name", SAMPLES)
def test_a_stored_fit_still_works(version, name):
    folder = Path(__file__).parent / f"format{version}"
    fit = un.load(folder / f"{name}.nc")
    assert fit.summary()["mean"].to_dict() == pytest.approx(
        json.loads((folder / "means.json").read_text())[name]
    )
    assert fit.model.title in str(fit)
    assert fit.findings()
    assert fit.predict(table(name).head(3)).select_dtypes("number").notna().all(axis=None)
