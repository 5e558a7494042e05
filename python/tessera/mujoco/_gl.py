"""The few OpenGL calls that MuJoCo does not offer. They go to the current context, EGL or GLX."""

import ctypes
import functools
from typing import Literal

_MAG_FILTER, _MIN_FILTER, _LINEAR, _LINEAR_MIPMAP_LINEAR = 0x2800, 0x2801, 0x2601, 0x2703
_WRAPS, _REPEAT, _CLAMP_TO_EDGE = (0x2802, 0x2803, 0x8072), 0x2901, 0x812F
_TEXTURE_2D, _RGBA8, _RGBA, _UNSIGNED_BYTE, _VENDOR = 0x0DE1, 0x8058, 0x1908, 0x1401, 0x1F00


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


@functools.cache
def mip_filter() -> Literal["area", "bilinear"]:
    """How this driver halves an odd size. OpenGL leaves it open, and it shows in pictures."""
    gl = _library()
    gl.glGetString.restype = ctypes.c_char_p
    if gl.glGetString(_VENDOR) == b"NVIDIA Corporation":  # Known, which saves waiting for the GPU.
        return "area"
    texture, half = ctypes.c_uint(), ctypes.create_string_buffer(2 * 2 * 4)
    white_first_column = (b"\xff" * 4 + bytes(4 * 4)) * 5
    gl.glCreateTextures(_TEXTURE_2D, 1, ctypes.byref(texture))
    gl.glTextureStorage2D(texture, 2, _RGBA8, 5, 5)
    gl.glTextureSubImage2D(texture, 0, 0, 0, 5, 5, _RGBA, _UNSIGNED_BYTE, white_first_column)
    gl.glGenerateTextureMipmap(texture)
    gl.glGetTextureImage(texture, 1, _RGBA, _UNSIGNED_BYTE, len(half), half)
    delete_texture(texture.value)
    # That column weighs 2/5 in an area's mean, and 1/4 in a bilinear sample.
    return "area" if half.raw[0] > 255 / 3 else "bilinear"


def new_texture() -> int:
    texture = ctypes.c_uint()
    _library().glGenTextures(1, ctypes.byref(texture))
    return texture.value


def delete_texture(texture: int) -> None:
    _library().glDeleteTextures(1, ctypes.byref(ctypes.c_uint(texture)))


def finish() -> None:
    _library().glFinish()
