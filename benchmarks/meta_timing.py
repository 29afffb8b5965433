"""Time default meta-analyses: of 50 simulated studies, and of any files with columns yi and vi.

python -m benchmarks.meta_timing [FILE ...]

A file with a column "meta" holds several meta-analyses.
"""

import sys
import time
from pathlib import Path

import pandas as pd

import urnest as un
from benchmarks.meta_simulation import ERRORS, SELECTIONS
from benchmarks.studies import markdown


def tables():
    for name, weight in SELECTIONS.items():
        table = un.MetaAnalysis().simulate(50, se=ERRORS, weight=weight, seed=1)
        yield f"simulated, {name}", pd.DataFrame({"yi": table["effect"], "vi": table["se"] ** 2})
    for path in map(Path, sys.argv[1:]):
        table = pd.read_csv(path)
        table = table if "yi" in table else table.assign(yi=table["d"], vi=table["se"] ** 2)
        yield from table.groupby("meta") if "meta" in table else [(path.stem, table)]


def main():
    rows, options = [], {"effect": "yi", "variance": "vi", "direction": "positive", "progress": False}
    un.MetaAnalysis().fit(next(tables())[1], **options, draws=1)
    for name, table in tables():
        wall, cpu = time.perf_counter(), time.process_time()
        fit = un.MetaAnalysis().fit(table, **options, seed=1)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        estimate = "{:.3f} ({:.3f} to {:.3f})".format(
            *fit.summary().loc["mean", ["median", "lower", "upper"]]
        )
        rows.append(
            [
                name,
                len(table),
                estimate,
                f"{wall:.1f}",
                f"{cpu:.1f}",
                ", ".join(each.code for each in fit.problems),
            ]
        )
    print(
        markdown(
            pd.DataFrame(rows, columns=["data", "studies", "mean", "seconds", "CPU seconds", "problems"])
        )
    )


if __name__ == "__main__":
    main()
