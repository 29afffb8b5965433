"""Store a small fit of each model in the current format: PYTHONPATH=tests python tests/stored/make.py.

Run it when the format's version rises. The files of a released version must never be made again, since
they stand for the files that users keep.
"""

import json
from pathlib import Path

from samples import SAMPLES, table

import urnest as un
from urnest.results.storage import FORMAT


def main():
    folder = Path(__file__).parent / f"format{FORMAT}"
    folder.mkdir(exist_ok=True)
    means = {}
    for name, sample in SAMPLES.items():
        fit = getattr(un, sample.model)().fit(table(name), **sample.options, seed=1, chains=2, draws=12)
        fit.save(folder / f"{name}.nc")
        means[name] = fit.summary()["mean"].to_dict()
    (folder / "means.json").write_text(json.dumps(means, indent=1) + "\n")


if __name__ == "__main__":
    main()
