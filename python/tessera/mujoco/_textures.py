"""A model's texture as a whole texture that samples as MuJoCo's own upload of it does."""

from typing import Any

import numpy as np

from tessera import Client, WholeTexture
from tessera.mujoco import _gl

_TEXTURE_2D = 0  # mjTEXTURE_2D. The others are cubes.
_COLORSPACE_SRGB = 2


def _channels(model: Any, number: int) -> int:
    # Older versions have only RGB, in tex_rgb, and no colour spaces.
    return int(model.tex_nchannel[number]) if hasattr(model, "tex_nchannel") else 3


def is_drawn(model: Any, number: int) -> bool:
    """MuJoCo's OpenGL renderer passes over the others."""
    return _channels(model, number) in (3, 4)


def share(client: Client, model: Any, number: int, compress: bool) -> WholeTexture:
    data = (model.tex_data if hasattr(model, "tex_data") else model.tex_rgb)[model.tex_adr[number]:]
    width, height = int(model.tex_width[number]), int(model.tex_height[number])
    is_cube = model.tex_type[number] != _TEXTURE_2D
    if is_cube:
        # MuJoCo takes a cube as linear RGB whatever the model says. A square serves as every face.
        faces = 1 if width == height else 6
        pixels = np.broadcast_to(data[:faces * width * width * 3].reshape(faces, width, width, 3),
                                 (6, width, width, 3))
    else:
        pixels = data[:height * width * _channels(model, number)].reshape(height, width, -1)
    is_srgb = (not is_cube and hasattr(model, "tex_colorspace")
               and model.tex_colorspace[number] == _COLORSPACE_SRGB)
    texture = client.open_whole(
        pixels, kind="cube" if is_cube else "2d", usage="color" if is_srgb else "data",
        compress=compress, wrap="clamp" if is_cube else "repeat", mip_filter=_gl.mip_filter(),
        name=model.texture(number).name or f"MuJoCo texture {number}")
    _gl.set_sampling(texture.gl_texture, clamp=is_cube)
    return texture
