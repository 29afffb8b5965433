"""Every model's fit through save, load, plots and report, and into a browser."""

import html
import os
import re
import shutil
import subprocess
from functools import cache

import pandas as pd
import pytest
import xarray as xr
from matplotlib.text import Text
from oracles.conjugate import Means
from samples import LABELS, SAMPLES, fitted, table

import urnest as un
from urnest.report.figures import to_svg

SAME_PRIORS = ("counts", "lognormal", "exponential")  # as the Weibull and the normal: spare the refits


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """A model's fit after save and load, and the path of its report."""
    folder = tmp_path_factory.mktemp("reports")

    @cache
    def make(name):
        fitted(name).save(folder / f"{name}.nc")
        fit = un.load(folder / f"{name}.nc")
        fit.report(folder / f"{name}.html", sensitivity=name not in SAME_PRIORS)
        return fit, folder / f"{name}.html"

    return make


def console_messages(page, tmp_path):
    """What Chromium logs for a page. Under the page's policy, any attempt at a request is logged."""
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None:
        pytest.skip("needs Chromium")
    offline = [
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    options = ["--headless", "--disable-gpu", "--enable-logging=stderr", "--dump-dom"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.append("--no-sandbox")  # Chromium will not start as root with it
    command = [browser, *options, *offline, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120)
    assert "Methods</h2>" in done.stdout
    return [line for line in done.stderr.splitlines() if "CONSOLE" in line]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_report_opens_without_errors_or_requests(reported, name, tmp_path):
    assert console_messages(reported(name)[1], tmp_path) == []


def test_a_request_would_be_noticed(reported, tmp_path):
    text = reported("paired")[1].read_text(encoding="utf-8")
    (page := tmp_path / "page.html").write_text(text.replace("</body>", '<img src="a.png"></body>'), "utf-8")
    assert "Content Security Policy" in "".join(console_messages(page, tmp_path))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_loaded_fit_is_the_original(reported, name):
    original, loaded = fitted(name), reported(name)[0]
    assert (loaded.model, loaded.priors, loaded.run) == (original.model, original.priors, original.run)
    for part in "data", "posterior", "nuisance":
        xr.testing.assert_identical(getattr(loaded, part), getattr(original, part))
    assert (loaded.findings(), loaded.describe()) == (original.findings(), original.describe())
    for each in "summary", "checks", *original.tables():
        pd.testing.assert_frame_equal(loaded.table(each), original.table(each))
    if hasattr(original, "predict"):
        rows = table(name).head(3)
        pd.testing.assert_frame_equal(loaded.predict(rows), original.predict(rows))


@pytest.mark.parametrize("name", SAMPLES)
def test_labels_reach_the_page_unchanged_and_as_text(reported, name):
    fit, path = reported(name)
    for page in path.read_text(encoding="utf-8"), fit._repr_html_():
        assert "<script" not in page
        for row in fit.summary().index:
            assert row in html.unescape(page)


def test_a_report_lists_people_only_when_asked(reported, tmp_path):
    fit, path = reported("rasch")
    fit.report(tmp_path / "all.html", individuals=True)
    assert ">042<" in (tmp_path / "all.html").read_text(encoding="utf-8")
    assert ">042<" not in path.read_text(encoding="utf-8")


def test_labels_reach_the_plots_unchanged(reported):
    figure = reported("rasch")[0].plot("estimates")
    assert set(LABELS) <= {text.get_text() for text in figure.findobj(Text)}
    assert set(LABELS) <= set(map(html.unescape, re.findall(">([^<]*)</text>", to_svg(figure))))


def test_the_stated_python_reproduces_the_fit(reported):
    fit, path = reported("weibull")
    names = {"table": table("weibull")}
    exec(html.unescape(re.search("<pre>(.*?)</pre>", path.read_text(encoding="utf-8"), re.DOTALL)[1]), names)
    xr.testing.assert_identical(names["fit"].posterior, fit.posterior)


def test_a_model_without_hooks_has_a_report_and_failures_lead_it(tmp_path):
    fit = Means(un.Normal(0, 1)).fit([f"item {place}" for place in range(200)], 0, 0.1, draws=10)
    fit.report(tmp_path / "fit.html", title="A & B")
    page = (tmp_path / "fit.html").read_text(encoding="utf-8")
    assert page.index("<h1>A &amp; B") < page.index("Failure.") < page.index("The estimate of")
    assert "<code>draws</code>" in page
    with pytest.raises(un.DataError, match="Choose from 'estimates', 'trace'"):
        fit.plot("forest")
