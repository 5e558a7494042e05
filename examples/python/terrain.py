"""A terrain of 262,144 x 262,144 texels, 341 GiB with its mips, for the two examples beside it.

Only the pages that some process looks at are ever computed, and each only once for all of them.
"""

import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tessera

SIZE = 1 << 18
SEA_TO_SNOW = np.array([[12, 36, 84], [24, 70, 130], [60, 130, 170], [196, 186, 134],
                        [70, 126, 58], [112, 98, 80], [244, 244, 248]])
LEVELS = [-0.5, -0.25, -0.12, -0.1, -0.04, 0.2, 0.4]


def height(u: NDArray[Any], v: NDArray[Any], size: int) -> NDArray[Any]:
    """Value noise at the crossings of `u` and `v`, without what `size` texels cannot show."""
    total = np.zeros((len(v), len(u)))
    for octave in range(2, size.bit_length() - 1):
        cells = 1 << octave
        (left, s), (top, t) = np.divmod(u % 1 * cells, 1), np.divmod(v[:, None] % 1 * cells, 1)
        s, t = s * s * (3 - 2 * s), t * t * (3 - 2 * t)
        for x, y, weight in ((left, top, (1 - s) * (1 - t)), (left + 1, top, s * (1 - t)),
                             (left, top + 1, (1 - s) * t), (left + 1, top + 1, s * t)):
            x, y = (x % cells).astype(np.uint32), (y % cells).astype(np.uint32)
            bits = x * 73856093 ^ y * 19349663
            bits = (bits + cells ^ bits >> 13) * 0x45D9F3B
            total += 0.55 ** (octave - 2) * weight * ((bits ^ bits >> 16) * 0x45D9F3B / 2**32 - 0.5)
    return total


def fill(page: tessera.PageToFill) -> NDArray[np.uint8]:
    u, v = page.uv()
    heights = height(u[0], v[:, 0], page.mip_width)
    slope = np.gradient(heights, axis=1) * page.mip_width * (heights > LEVELS[2])
    light = 0.85 + 0.25 * np.tanh(slope / 16)
    color = [np.interp(heights, LEVELS, channel) * light for channel in SEA_TO_SNOW.T]
    texels: NDArray[np.uint8] = np.dstack([*color, 0 * light + 255]).clip(0, 255).astype(np.uint8)
    return texels


def show_in_processes(render: Callable[[int], None]) -> None:
    """Publishes the terrain, and runs `render` in as many processes as the command line says."""
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 4
    with tessera.Client(opengl=False) as client:
        client.produce_texture(SIZE, SIZE, fill, name="terrain")
        client.sync()
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(render, range(count)))
        print(f"{count} pictures from a pool of {tessera.status()['pool_bytes'] >> 20} MiB")
