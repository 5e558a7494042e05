"""The few OpenGL calls that MuJoCo does not offer. They go to the current context, EGL or GLX."""

import ctypes
import functools

_MAG_FILTER, _MIN_FILTER, _LINEAR, _LINEAR_MIPMAP_LINEAR = 0x2800, 0x2801, 0x2601, 0x2703
_WRAPS, _REPEAT, _CLAMP_TO_EDGE = (0x2802, 0x2803, 0x8072), 0x2901, 0x812F


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libOpenGL.so.0")
    except OSError:
        return ctypes.CDLL("libGL.so.1")


def set_sampling(texture: int, clamp: bool) -> None:
    set_parameter = _library().glTextureParameteri
    set_parameter(texture, _MAG_FILTER, _LINEAR)
    set_parameter(texture, _MIN_FILTER, _LINEAR_MIPMAP_LINEAR)
    for axis in _WRAPS:
        set_parameter(texture, axis, _CLAMP_TO_EDGE if clamp else _REPEAT)


def new_texture() -> int:
    texture = ctypes.c_uint()
    _library().glGenTextures(1, ctypes.byref(texture))
    return texture.value


def delete_texture(texture: int) -> None:
    _library().glDeleteTextures(1, ctypes.byref(ctypes.c_uint(texture)))


def finish() -> None:
    _library().glFinish()
