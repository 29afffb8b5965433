"""What the benchmarks share: a study that resumes, a clock, and tables for the docs."""

import argparse
import json
import re
import time
from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parents[1] / "docs"


def study_options(description, repeats, draws):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path, help="a file of JSON lines, one for each finished data set")
    parser.add_argument("--repeats", type=int, default=repeats, help="data sets in a cell")
    parser.add_argument(
        "--draws", type=int, default=draws, help="of one chain; 0 for the default stopping rule"
    )
    return parser


def sampling(draws):
    """The options of ``fit``."""
    return {"chains": 1, "draws": draws, "progress": False} if draws else {"progress": False}


def run_cells(cells, replicate, repeats, path):
    """A row for each replicate of each cell. ``replicate(cell, seed)`` returns a dict.

    The cells take turns, so a study that was stopped can be read with fewer ``repeats``.
    """
    done = dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}
    rows = []
    with path.open("a") as file:
        for repeat in range(repeats):
            for number, cell in enumerate(cells):
                if (seed := 10_000 * number + repeat) not in done:
                    done[seed] = cell | replicate(cell, seed)
                    print(json.dumps([seed, done[seed]]), file=file, flush=True)
                rows.append(done[seed])
    return pd.DataFrame(rows)


def markdown(table):
    """A DataFrame of strings as a Markdown table."""
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def publish(page, name, table):
    """Put a table between the page's two comments with this name."""
    path, pattern = DOCS / page, rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- {name} -->)"
    text = re.sub(pattern, f"\n{markdown(table)}\n\n", path.read_text(encoding="utf-8"), count=1)
    path.write_text(text, encoding="utf-8")


def seconds(function, *arguments, **options):
    """How long a call takes by the clock."""
    began = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - began
