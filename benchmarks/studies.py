"""Run a simulation study, so that a stopped study resumes."""

import argparse
import json
from pathlib import Path

import pandas as pd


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
