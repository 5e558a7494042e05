"""Textures that all render processes on a GPU share. See docs/python.md."""

from tessera._client import Client, Frame, Stats
from tessera._errors import (DeadlineError, Error, InvalidArgumentError, NotFoundError,
                             ResourceExhaustedError, UnavailableError)
from tessera._producers import PageToFill
from tessera._programs import status
from tessera._textures import Description, Layer, Page, Texture, WholeTexture

__all__ = [
    "Client", "DeadlineError", "Description", "Error", "Frame", "InvalidArgumentError", "Layer",
    "NotFoundError", "Page", "PageToFill", "ResourceExhaustedError", "Stats", "Texture",
    "UnavailableError", "WholeTexture", "status",
]
