from support import ROOT, check_terrain_pictures, run_python, start_daemon


def test_moderngl_draws_the_terrain_from_two_processes():
    start_daemon("32MiB")
    done = run_python(ROOT / "examples/python/moderngl_terrain.py", "2")
    assert done.stderr == ""
    check_terrain_pictures("moderngl", 2)
