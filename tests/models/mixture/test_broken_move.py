"""The control: the exact tests must notice a sampler with one term left out."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import urnest

CHECKS = """
import json, test_enumeration, test_joint_distribution
print(json.dumps([test_enumeration.errors("pairs", "dirichlet"), test_joint_distribution.scores("pairs")[0]]))
"""


def test_a_split_without_its_proposal_density_fails_both_tests(tmp_path):
    package = Path(urnest.__file__).parent
    shutil.copytree(package, tmp_path / "urnest", ignore=shutil.ignore_patterns("__pycache__"))
    moves, term = tmp_path / "urnest/engine/mixture/pairs.py", "(others * density)"
    assert moves.read_text().count(term) == 1
    moves.write_text(moves.read_text().replace(term, "others"))

    here = Path(__file__).parent
    path = os.pathsep.join(map(str, [tmp_path, here, here.parents[1]]))
    output = subprocess.check_output([sys.executable, "-c", CHECKS], env=os.environ | {"PYTHONPATH": path})
    for scores in json.loads(output):
        assert max(map(abs, scores.values())) > 4, scores
