import pytest

from support import ROOT, check_terrain_pictures, run_python, start_daemon

pytest.importorskip("panda3d", reason="no Panda3D here; see scripts/check-python")


def test_panda3d_draws_the_terrain_from_two_processes(display):
    start_daemon("32MiB")
    done = run_python(ROOT / "examples/python/panda3d_terrain.py", "2")
    assert "glgsg(error)" not in done.stderr
    check_terrain_pictures("panda3d", 2)
