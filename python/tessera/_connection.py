"""The life of a TesseraClient, which threads, the collector and fork() all have a hand in."""

import ctypes
import os
import time
import weakref
from typing import Any

from tessera import _c, _producers
from tessera._errors import DeadlineError, Error


def _disconnect(handle: ctypes.c_void_p, calls: set[object], pid: int) -> None:
    # No lock, since a child could inherit it held. Every call has a deadline.
    while calls and os.getpid() == pid:
        time.sleep(0.001)
    _c.call("disconnect", handle)


class Connection:
    """Disconnects once: when it is closed or collected, or at exit. No call is under way then."""

    def __init__(self, options: Any, opengl: Any) -> None:
        self._handle = ctypes.c_void_p()
        if opengl is None:
            _c.call("connect", options, self._handle)
        else:
            _c.call("connect_opengl", options, opengl, self._handle)
        self._calls: set[object] = set()
        self._finalizer = weakref.finalize(
            self, _disconnect, self._handle, self._calls, os.getpid())
        self.producer_error: BaseException | None = None

    @property
    def closed(self) -> bool:
        return not self._finalizer.alive

    def close(self) -> None:
        if self.closed:  # Also for a __del__ late in Python's exit, when modules are empty.
            return
        if _producers.is_producing():
            raise Error("a producer cannot close a client, since closing waits for producers")
        self._finalizer()

    def call(self, name: str, *arguments: Any) -> Any:
        mark = object()
        self._calls.add(mark)
        try:
            if self.closed:
                raise Error("the client is closed")
            return _c.call(name, self._handle, *arguments)
        except DeadlineError as error:
            cause, self.producer_error = self.producer_error, None
            raise error from cause
        finally:
            self._calls.discard(mark)
