"""The code in the manual and in examples/ runs."""

import re
import runpy
from pathlib import Path

import pytest

import urnest as un

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if BLOCK.search(page.read_text("utf-8"))
]


def fragments_context():
    """What the pages without a tutorial of their own take for granted."""
    spells = un.Weibull().simulate(60, coef=[0.5], seed=1)
    fit = un.Weibull().fit(spells, time="time", covariates="x1", seed=1, draws=250)
    un.write_table({"Wave 2": spells}, "survey.xlsx")
    return {"un": un, "fit": fit, "new_rows": spells.head(2)}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_a_page_runs_and_its_fits_converge(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(BLOCK.findall(page.read_text("utf-8")))
    code = re.sub(r"replicates=\d+", "replicates=4", code)  # a study's length is no part of its interface
    given = {} if "import urnest" in code else fragments_context()
    names = dict(given)
    exec(compile(code, page, "exec"), names)
    fits = [value for name, value in names.items() if isinstance(value, un.Fit) and name not in given]
    assert not [problem for fit in fits for problem in fit.problems if problem.severity == "failure"]


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
def test_an_example_writes_its_report(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script))
    assert "Methods</h2>" in (tmp_path / f"{script.stem}.html").read_text("utf-8")
