import contextlib
import os
import signal

import pytest

import support
import tessera

os.environ["MUJOCO_GL"] = "egl"


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """A daemon that the test or the library starts is the test's own, and ends with it."""
    monkeypatch.setenv("TESSERA_DIR", str(tmp_path / "run"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("MESA_SHADER_CACHE_DIR", str(tmp_path.parent / "shaders"))
    monkeypatch.chdir(tmp_path)
    yield
    with contextlib.suppress(tessera.UnavailableError, ProcessLookupError):
        os.kill(tessera.status(tmp_path / "run")["pid"], signal.SIGTERM)


@pytest.fixture
def gl():
    context = support.make_context()
    yield context
    assert context.error == "GL_NO_ERROR"
    context.release()


@pytest.fixture
def display(monkeypatch):
    with support.x_server() as name:
        monkeypatch.setenv("DISPLAY", name)
        yield
