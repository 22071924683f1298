"""Where a farm's database is, and in which zone its days fall."""

import socket
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from farmcam.errors import FarmcamError
from farmcam.home import Home

# WAL needs memory shared between processes, and locks that work. These file systems give neither.
NETWORK_FILE_SYSTEMS = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "9p", "afs", "ceph", "glusterfs", "lustre", "davfs"}
    | {"fuse.sshfs", "fuse.glusterfs", "fuse.rclone", "fuse.s3fs", "fuse.gvfsd-fuse"}
)
MOUNTS = Path("/proc/self/mounts")


@dataclass(frozen=True)
class Location:
    url: str | None  # None: SQLite, in the home
    zone: ZoneInfo
    node: str


def locate(home: Home) -> Location:
    """Read these three settings alone, so that a mistake in a station's never locks anyone out of history."""
    settings = read_settings(home)
    try:
        database = settings.get("database", {})
        zone = ZoneInfo(settings["timezone"]) if "timezone" in settings else _machine_zone()
        return Location(database.get("url"), zone, database.get("node") or socket.gethostname())
    except (ValueError, TypeError, AttributeError, ZoneInfoNotFoundError, IsADirectoryError) as error:
        raise FarmcamError(f"{home.settings_file}: mend timezone or [database]: {error}") from error


def read_settings(home: Home) -> dict[str, Any]:
    """farmcam.toml as it is written, unchecked."""
    path = home.settings_file
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except (ValueError, RecursionError) as error:
        raise FarmcamError(f"{path}: not valid TOML: {error}") from error


def _machine_zone() -> ZoneInfo:
    from tzlocal import get_localzone

    return get_localzone()


def refuse_network_share(file: Path, mounts: Path = MOUNTS) -> None:
    if not mounts.exists():
        return
    real, kind, depth = file.resolve(), "", -1
    for line in mounts.read_text(errors="surrogateescape").splitlines():
        _, point, file_system, *_ = line.split(" ")
        folder = Path(point.replace("\\040", " "))
        if len(folder.parts) >= depth and real.is_relative_to(folder):
            kind, depth = file_system, len(folder.parts)
    if kind in NETWORK_FILE_SYSTEMS:
        raise FarmcamError(
            f"{file} is on a network share ({kind}), where SQLite can be corrupted: "
            "keep the home on a local disk, and use PostgreSQL to share a herd between PCs"
        )
