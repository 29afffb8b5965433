import subprocess
import sys

import pytest

import urnest as un
from urnest.results.writing import check_writable, replacing


def test_a_failed_write_leaves_the_older_file_and_nothing_else(tmp_path):
    (path := tmp_path / "fit.nc").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


def test_a_killed_write_leaves_the_older_file(tmp_path):
    (path := tmp_path / "fit.nc").write_text("old")
    writer = (
        "import sys\nfrom urnest.results.writing import replacing\n"
        "with replacing(sys.argv[1]) as draft:\n    draft.write_text('half'); print(flush=True); input()"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", writer, path], stdin=pipe, stdout=pipe) as process:
        assert process.stdout.readline()
        process.kill()
    assert path.read_text() == "old"


def test_a_link_and_permissions_survive(tmp_path):
    (path := tmp_path / "private.nc").touch(0o600)
    (link := tmp_path / "link.nc").symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_the_input_is_never_replaced_under_any_name(tmp_path):
    (path := tmp_path / "data.csv").write_text("x\n1\n")
    (tmp_path / "link.csv").symlink_to(path)
    table = un.read_table(path)
    for name in "data.csv", "link.csv":
        with pytest.raises(un.DataError, match="is the input"):
            un.write_table(table + 1, tmp_path / name)
    assert path.read_text() == "x\n1\n"


def test_unwritable_paths(tmp_path):
    for path in tmp_path, tmp_path / "absent" / "fit.nc", tmp_path / ("x" * 300):
        with pytest.raises(un.DataError, match=r"folder|cannot be written"):
            check_writable(path)
    assert not list(tmp_path.iterdir())
