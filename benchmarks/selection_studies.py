"""Run a simulation study of the selection models cell by cell, so that a stopped study resumes."""

import argparse
import json
from pathlib import Path

import pandas as pd


def study_options(description, repeats, draws):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path, help="a file of JSON lines, one for each finished cell")
    parser.add_argument("--repeats", type=int, default=repeats, help="data sets in a cell")
    parser.add_argument(
        "--draws", type=int, default=draws, help="of one chain; 0 for the default stopping rule"
    )
    return parser


def sampling(draws):
    """The options of ``fit``."""
    return {"chains": 1, "draws": draws, "progress": False} if draws else {"progress": False}


def run_cells(cells, replicate, repeats, path):
    """A row for each replicate of each cell. ``replicate(cell, seed)`` returns a dict."""
    done = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    for number, cell in enumerate(cells):
        if not any(each["cell"] == cell for each in done):
            done.append(
                {
                    "cell": cell,
                    "rows": [replicate(cell, 10_000 * number + repeat) for repeat in range(repeats)],
                }
            )
            with path.open("a") as file:
                print(json.dumps(done[-1]), file=file)
    return pd.DataFrame(
        [each["cell"] | row for each in done if each["cell"] in cells for row in each["rows"]]
    )


def markdown(table):
    """A DataFrame of strings as a Markdown table."""
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
