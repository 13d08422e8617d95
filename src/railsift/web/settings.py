"""How the app listens. The defaults keep everything on this machine."""

import ipaddress
import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from railsift.core.settings.options import Options

_TOKEN = re.compile(r"[\w.~-]{16,}", re.ASCII)
_TILES = re.compile(r"(https?://[\w.-]+(?::\d+)?)/(?=.*\{z\})(?=.*\{x\})(?=.*\{y\})\S+", re.ASCII)


class ServeSettings(Options):
    host: str = "127.0.0.1"
    port: int = Field(8710, ge=0, le=65535)
    token: str | None = None
    max_upload_mb: float = Field(4096, gt=0)
    tiles: str | None = None
    """Where the route map gets its background; a tile server learns where the line lies."""

    @field_validator("tiles")
    @classmethod
    def _is_a_template(cls, tiles: str | None) -> str | None:
        if tiles is not None and not _TILES.fullmatch(tiles):
            raise ValueError("give an address such as https://HOST/{z}/{x}/{y}.png")
        return tiles

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise ValueError(
                "a token needs at least 16 characters, each a letter, a digit or one of '-._~'"
            )
        if self.token is None and not is_loopback(self.host):
            raise ValueError(
                f"listening on {self.host or 'every address'} opens your recordings to other "
                "machines; set RAILSIFT_TOKEN, or leave out --host"
            )
        return self

    @property
    def tile_origin(self) -> str:
        return match[1] if (match := _TILES.fullmatch(self.tiles or "")) else ""


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return address.is_loopback if (address := address_of(host)) else host == "localhost"
