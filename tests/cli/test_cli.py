import json
import os
import shlex
import signal
import subprocess
import sys

import pandas as pd
import pytest
from samples import SAMPLES, fitted, table

import urnest as un
from urnest.cli import COMMANDS, run
from urnest.results.model import Model

URNEST = [sys.executable, "-m", "urnest"]


@pytest.fixture
def urnest(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds each sample as a CSV file."""
    monkeypatch.chdir(tmp_path)
    for name in SAMPLES:
        table(name).to_csv(f"{name}.csv", index=False)
    return lambda line: (run(shlex.split(line)), *capsys.readouterr())


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_german_file_gives_the_result_of_python(urnest, name):
    table(name).to_csv("de.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    _, out, _ = urnest(shlex.join(SAMPLES[name].words).format("de.csv") + " --seed 1 --draws 150 --json")
    record = strict(out)
    summary = pd.DataFrame.from_dict(record["summary"], orient="index", dtype=float)
    pd.testing.assert_frame_equal(summary, fitted(name).summary())
    assert list(record["priors"]) == list(fitted(name).priors)
    assert [each["code"] for each in record["problems"]] == [each.code for each in fitted(name).problems]
    assert list(record["data"]) == list(fitted(name).describe())


def test_the_example_is_stored_exported_and_reported(urnest, tmp_path):
    status, out, _ = urnest("example --out fit.nc --export tables.xlsx")
    assert status == 0
    fit = un.load("fit.nc")
    assert urnest("report fit.nc --no-sensitivity")[:2] == (0, out)
    assert fit.command in (tmp_path / "fit.html").read_text(encoding="utf-8")
    assert urnest(fit.command.removeprefix("urnest"))[:2] == (0, out)
    assert un.read_table("tables.xlsx", sheet="summary")["mean"].tolist() == pytest.approx(
        fit.summary()["mean"].tolist()
    )


def test_priors_and_lists_of_columns(urnest):
    table("rasch").set_axis(["a", "b", "c, d", "e", "f", "id"], axis=1).to_csv("t.csv", index=False)
    priors = """--anchors "{'a': -1}" --difficulty 'Normal(0, 2)' --mixing 'DirichletProcess(1)'"""
    record = strict(urnest(f"rasch t.csv --items A,b 'c, d' {priors} --missing 9 -9 --draws 50 --json")[1])
    assert list(record["summary"]) == ["difficulty[a]", "difficulty[b]", "difficulty[c, d]"]
    assert record["summary"]["difficulty[a]"]["mean"] == -1
    assert record["summary"]["difficulty[a]"]["r_hat"] is None
    assert record["priors"]["difficulty"] == "Normal(mean=0, sd=2)"


def test_a_known_population_and_an_interval(urnest):
    line = "selection normal.csv --family normal --draws 50 --json --population"
    assert "population" not in strict(urnest(f"{line} 100")[1])["summary"]
    assert strict(urnest(f"{line} 'PowerLaw(2)'")[1])["priors"]["population"] == "PowerLaw(gamma=2)"
    studies = table("meta").eval("low = effect - 1.959963984540054 * se").eval("high = 2 * effect - low")
    studies.to_csv("limits.csv", index=False)
    line = "meta limits.csv --effect effect --direction positive --seed 1 --draws 50 --json"
    by_limits, by_se = (strict(urnest(f"{line} {way}")[1]) for way in ("--interval low high", "--se se"))
    assert by_limits["summary"]["mean"]["mean"] == pytest.approx(by_se["summary"]["mean"]["mean"], abs=0.05)


def test_a_group_typed_in_two_ways_gets_a_caution(urnest):
    table("counts").assign(town=["bern", *["Bern"] * 29, *["Basel"] * 30]).to_csv("t.csv", index=False)
    out = urnest("counts t.csv --count count --group town --draws 20")[1]
    assert "taken as different: 'bern' and 'Bern'" in " ".join(out.split())


def test_predict_and_compare(urnest):
    for name in "rasch", "weibull", "meta":
        fitted(name).save(f"{name}.nc")
    assert urnest("predict rasch.nc rasch.csv --export scores.csv")[0] == 0
    scores, expected = un.read_table("scores.csv"), fitted("rasch").predict(table("rasch"))
    assert (scores["id"].tolist(), scores["mean"].tolist()) == (
        expected.index.tolist(),
        expected["mean"].tolist(),
    )
    table("rasch").assign(remarks="checked").to_csv("remarks.csv", index=False)
    assert urnest("predict rasch.nc remarks.csv")[1] == urnest("predict rasch.nc rasch.csv")[1]
    table("rasch").assign(age=12).to_csv("ages.csv", index=False)
    assert "--items" in urnest("predict rasch.nc ages.csv")[2]
    assert urnest(f"predict rasch.nc ages.csv --items {shlex.quote(table('rasch').columns[1])}")[0] == 0
    rows = strict(urnest("predict weibull.nc --times 5 10 --json")[1])
    assert [row["median"] for row in rows] == fitted("weibull").predict(times=[5, 10])["median"].tolist()
    urnest("rasch rasch.csv --id id --mixing 'DirichletProcess(1)' --draws 150 --out other.nc")
    assert len(strict(urnest("compare rasch.nc other.nc --json")[1])) == 2
    for line in "predict rasch.nc", "predict meta.nc --times 1", "compare rasch.nc meta.nc", "compare":
        assert urnest(line)[0] == 2


def test_the_lab_gives_the_tables_of_python(urnest, tmp_path):
    study = un.Study(
        un.PairedExponential(), {"ratio": 3}, sizes=[20, 40], replicates=2, options={"draws": 30}
    )
    line = "lab paired --truth ratio=3 --sizes 20 40 --replicates 2 --options draws=30 --workers 1"
    status, out, _ = urnest(f"{line} --json --store study --export study.csv --report study.html")
    assert (status, strict(out)["summary"]) == (0, study.run(workers=1).summary().to_dict("records"))
    assert un.read_table("study.csv")["n"].tolist() == [20, 40]
    assert "<svg" in (tmp_path / "study.html").read_text(encoding="utf-8")


def test_certify(urnest):
    urn = "PowerUrn(1, 0.5, Normal(0, 1))"
    assert strict(urnest(f"certify rasch --mixing '{urn}' --json")[1])["covered"] is False
    model = un.NormalSelection(selection=un.DirichletProcess(1, un.Normal(0, 2)))
    for sd in 1, 2:
        line = f"certify selection --family normal --selection '{model.selection!r}' --truth sd={sd} --json"
        assert strict(urnest(line)[1]) == model.certify(sd=sd).to_dict()
    fitted("paired").save("fit.nc")
    assert fitted("paired").certificate().theorem in urnest("certify fit.nc")[1]


def test_a_run_that_did_not_converge_exits_with_3(urnest):
    status, out, _ = urnest("example --draws 10")
    assert status == 3
    assert "Leave out --draws" in " ".join(out.split())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("weibull weibull.csv", "--time"),
        ("weibull weibull.csv --time tim", "Did you mean 'time'"),
        ("weibull weibull.csv --time time --event label", "--event-value"),
        ("weibull weibull.csv --time dose", "line "),
        ("weibull weibull.csv --time time --shape 'LogNormal(0'", "--shape: "),
        ("weibull weibull.csv --time time --shape 2", "Give a distribution"),
        ("weibull absent.csv --time time", "cannot be read"),
        ("example --draws many", "--draws"),
        ("example --seed -1", "seed"),
        ("report weibull.csv", "not a stored fit"),
        ("selection normal.csv --family normal --rate 'Gamma(1, 1)'", "takes --mean"),
        ("meta meta.csv --effect effect --se se", "--direction"),
        ("certify selection", "--family"),
        ("certify weibul", "Choose from"),
        ("certify weibull --truth shape", "name=value"),
        ("nonsense", "nonsense"),
    ],
)
def test_bad_input_exits_with_2(urnest, line, message):
    status, out, err = urnest(line)
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    "outputs",
    [
        "--out absent/fit.nc",
        "--report .",
        "--export rasch.csv",
        "--out a --report a",
        "--export a.txt",
        "--table x",
    ],
)
def test_a_bad_output_is_found_before_sampling(urnest, monkeypatch, outputs):
    monkeypatch.setattr(Model, "sample", lambda *_, **__: pytest.fail("sampled"))
    assert urnest(f"rasch rasch.csv --id id {outputs}")[0] == 2


def test_a_report_does_not_replace_its_fit(urnest):
    fitted("paired").save("fit.nc")
    assert urnest("report fit.nc --report fit.nc")[0] == 2
    assert un.load("fit.nc").run == fitted("paired").run


def test_help_imports_no_heavy_library():
    script = (
        "import sys\nfrom urnest.cli import run\n"
        f"for name in {[command.__name__ for command in COMMANDS]}: run([name, '--help'])\n"
        "assert not {'numba', 'pandas', 'numpy'} & set(sys.modules)"
    )
    assert (
        b"Usage: urnest weibull"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_standard_input_and_ctrl_c(tmp_path):
    fitted("rasch")  # compiled
    words = ["rasch", "-", "--id", "id", "--draws", "10000000", "--progress", "--out", tmp_path / "fit.nc"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [*URNEST, *words],
        **pipes,
        env=os.environ | {"TTY_COMPATIBLE": "1", "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(table("rasch").to_csv(index=False).encode())
        process.stdin.close()
        shown = b""
        while b"%" not in shown and (more := process.stderr.read1()):
            shown += more
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert b"Interrupted" in rest
    assert b"Traceback" not in rest
    assert not list(tmp_path.iterdir())
