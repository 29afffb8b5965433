"""Time everything, and write the tables of docs/performance.md. It takes about 40 minutes, on Linux.

python -m benchmarks                       # every table, on a fresh seed
python -m benchmarks peer --seed 7         # only the ratios to NumPyro
python -m benchmarks rivals --rscript mirt=/opt/r/bin/Rscript
"""

import argparse
import time
from functools import partial

from benchmarks.speed import peer_table
from benchmarks.studies import markdown, publish
from benchmarks.timings import fits_table, outputs_table
from benchmarks.waits import costs_table, rivals_table, waits_table


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", help="waits, rivals, costs, fits, outputs or peer")
    parser.add_argument("--seed", type=int, default=int(time.time()) % 100_000)
    parser.add_argument(
        "--rscript", nargs="*", default=[], help="PACKAGE=PROGRAM, if not Rscript on the path"
    )
    options = parser.parse_args()
    tables = {
        "waits": waits_table,
        "rivals": partial(rivals_table, rscripts=dict(each.split("=", 1) for each in options.rscript)),
        "costs": costs_table,
        "fits": fits_table,
        "outputs": outputs_table,
        "peer": peer_table,
    }
    print(f"Seed {options.seed}")
    for name in options.tables or tables:
        table = tables[name](options.seed)
        print(markdown(table), end="\n\n", flush=True)
        publish("performance.md", name, table)


if __name__ == "__main__":
    main()
