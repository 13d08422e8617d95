"""The type of each file that the app sends.

Python's `mimetypes` asks the Windows registry, where a program may have made `.js` plain text.
A browser then refuses every script, so the app keeps its own list.
"""

from os import PathLike
from pathlib import PurePath
from typing import Any

from fastapi import Response
from fastapi.staticfiles import StaticFiles

_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".csv": "text/csv; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".pdf": "application/pdf",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".zip": "application/zip",
}


def media_type(path: str | PathLike[str]) -> str:
    return _TYPES.get(PurePath(path).suffix.lower(), "application/octet-stream")


class PageFiles(StaticFiles):
    """A folder of the app's own pages, scripts and styles."""

    def file_response(self, full_path: str | PathLike[str], *rest: Any, **named: Any) -> Response:
        response = super().file_response(full_path, *rest, **named)
        response.headers["content-type"] = media_type(full_path)
        return response
