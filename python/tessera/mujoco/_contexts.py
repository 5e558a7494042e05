"""Stands in for the three calls with which MuJoCo makes, changes and frees a context's textures.

MuJoCo binds the names in MjrContext.texture at each draw, so a shared texture only has to take a
name's place there. While a context is made, the model says that the shared ones are 1 x 1.
"""

import collections
import functools
import logging
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tessera import Client, InvalidArgumentError, ResourceExhaustedError, WholeTexture
from tessera.mujoco import _gl, _textures

# A texture that is uploaded more often is this process's own, as with video or randomisation.
# Sharing it would only fill the daemon's cache.
_MOST_UPLOADS = 4
# After a failure, sharing is not tried for so many times as long as that took.
_PATIENCE = 20

compress = False

_lock = threading.RLock()  # Held while a model's sizes are read or changed.
_contexts: "weakref.WeakKeyDictionary[Any, _SharedTextures]" = weakref.WeakKeyDictionary()
_is_patched = False
_has_said_why = False
_next_try = 0.0

os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release,
                    after_in_child=_lock.release)


class _SharedTextures:
    """Those of one MjrContext, by their number in its model."""

    def __init__(self) -> None:
        self.textures: dict[int, WholeTexture] = {}
        self._uploads: collections.Counter[int] = collections.Counter()
        self._client: Client | None = None

    def open(self, model: Any, numbers: range) -> None:
        """Leaves out those that cannot be shared."""
        global _next_try
        started = time.monotonic()
        if started < _next_try:
            return
        try:
            for number in numbers:
                self._open_one(model, number)
        except Exception as error:
            _say_why(error)
            _next_try = time.monotonic() + _PATIENCE * (time.monotonic() - started)

    def _open_one(self, model: Any, number: int) -> None:
        if not _textures.is_drawn(model, number):
            return
        if self._client is None:
            self._client = Client()
        try:
            self.textures[number] = _textures.share(self._client, model, number, compress)
        except (InvalidArgumentError, ResourceExhaustedError) as refusal:
            _say_why(refusal)

    def upload(self, model: Any, context: Any, number: int) -> bool:
        """False if MuJoCo is to upload it, into the private texture that the context now has."""
        old = self.textures.pop(number, None)
        self._uploads[number] += 1
        if self._uploads[number] <= _MOST_UPLOADS:
            self.open(model, range(number, number + 1))
        new = self.textures.get(number)
        if old is not None:
            _gl.finish()
            old.close()
            context.texture[number] = _gl.new_texture() if new is None else new.gl_texture
        elif new is not None:
            _replace_private(context, number, new)
        return new is not None

    def close(self) -> None:
        if self._client is not None:
            self._client.close()


def _say_why(error: Exception) -> None:
    global _has_said_why
    if not _has_said_why:
        _has_said_why = True
        logging.getLogger("tessera").warning(
            "tessera: MuJoCo goes on with private textures, since they cannot be shared: %s", error)


def _replace_private(context: Any, number: int, texture: WholeTexture) -> None:
    _gl.delete_texture(int(context.texture[number]))
    context.texture[number] = texture.gl_texture


def _make(context: Any, model: Any, make_stock: Callable[[], None]) -> None:
    shared = _SharedTextures()
    shared.open(model, range(model.ntex))
    numbers = list(shared.textures)
    sizes = model.tex_width[numbers], model.tex_height[numbers]
    try:
        model.tex_width[numbers] = model.tex_height[numbers] = 1
        make_stock()
    except BaseException:
        shared.close()
        raise
    finally:
        model.tex_width[numbers], model.tex_height[numbers] = sizes
    for number, texture in shared.textures.items():
        _replace_private(context, number, texture)
    _contexts[context] = shared


def patch(render: ModuleType) -> None:
    """Takes the module mujoco._render."""
    global _is_patched
    if _is_patched:
        return
    _is_patched = True
    stock_init, stock_free = render.MjrContext.__init__, render.MjrContext.free
    stock_upload = render.mjr_uploadTexture

    def init(self: Any, *arguments: Any, **keywords: Any) -> None:
        if not arguments or not hasattr(arguments[0], "ntex"):
            stock_init(self, *arguments, **keywords)
            return
        with _lock:
            _make(self, arguments[0], functools.partial(stock_init, self, *arguments, **keywords))

    def free(self: Any) -> None:
        stock_free(self)
        if (shared := _contexts.pop(self, None)) is not None:
            shared.close()

    def mjr_uploadTexture(m: Any, con: Any, texid: int) -> None:
        with _lock:
            shared = _contexts.get(con)
            if shared is None or not 0 <= texid < con.ntexture or not shared.upload(m, con, texid):
                stock_upload(m, con, texid)

    render.MjrContext.__init__, render.MjrContext.free = init, free
    # Also where it was imported by name: MuJoCo's own would write mips into a shared texture.
    # The search takes milliseconds, and is needless if only the variable and the argument hold it.
    _rebind([render, sys.modules["mujoco"]], stock_upload, mjr_uploadTexture)
    if sys.getrefcount(stock_upload) > 2:
        _rebind(list(sys.modules.values()), stock_upload, mjr_uploadTexture)


def _rebind(modules: list[ModuleType], old: object, new: object) -> None:
    for module in modules:
        if isinstance(module, ModuleType):
            names = object.__getattribute__(module, "__dict__")  # A lazy module stays unloaded.
            names.update({name: new for name, value in list(names.items()) if value is old})
