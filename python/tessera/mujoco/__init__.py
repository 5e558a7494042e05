"""Makes MuJoCo's render contexts share their textures between processes. See docs/mujoco.md."""

import importlib.abc
import importlib.util
import multiprocessing
import sys
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tessera.mujoco import _contexts

__all__ = ["install"]

_RENDER = "mujoco._render"


def install(*, compress: bool = False) -> None:
    """Applies to the contexts that this process and its multiprocessing workers make from now on.

    With `compress`, textures take a quarter of the memory and lose a little.
    """
    _contexts.compress = compress
    # A process hands this dictionary down to those it starts, pickled unless they are forked.
    vars(multiprocessing.current_process())["_config"]["tessera.mujoco"] = _Bequest(compress)
    if _RENDER in sys.modules:
        _contexts.patch(sys.modules[_RENDER])
    elif _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


@dataclass
class _Bequest:
    """Calls install() in the process that unpickles it."""

    compress: bool

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        install(compress=self.compress)


class _PatchOnImport(importlib.abc.MetaPathFinder):
    """MuJoCo reads MUJOCO_GL when it is imported, so that is left to the script."""

    def __init__(self) -> None:
        self._is_searching = False

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != _RENDER or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                _contexts.patch(module)

            vars(spec.loader)["exec_module"] = execute_and_patch
        return spec


_finder = _PatchOnImport()
