"""Laying down the files that make farmcam a system service."""

import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import farmcam
from farmcam.daemon.new_home import create_home
from farmcam.errors import FarmcamError
from farmcam.files import names_in, write_durably
from farmcam.home import Home

USER = "farmcam"
DEFAULT_PYTHON, DEFAULT_HOME = "/opt/farmcam/bin/python", "/var/lib/farmcam"
DESTINATIONS = {
    "farmcam.service": "etc/systemd/system/farmcam.service",
    "farmcam-sysusers.conf": "etc/sysusers.d/farmcam.conf",
    "farmcam-tmpfiles.conf": "etc/tmpfiles.d/farmcam.conf",
    "70-farmcam.rules": "etc/udev/rules.d/70-farmcam.rules",
    "70-farmcam-sysctl.conf": "etc/sysctl.d/70-farmcam.conf",
}
_HIDDEN_BY_THE_SANDBOX = tuple(map(Path, ("/home", "/root", "/run/user", "/tmp", "/var/tmp")))


def hidden_part(python: Path, home: Path) -> str | None:
    """Why the service could not start from here; None if it can."""
    program = [python, python.resolve()]
    if python == Path(sys.executable):
        program.append(Path(farmcam.__file__).parent)
    for path, advice in [
        *((part, "install farmcam under /opt") for part in program),
        (home, "use another home"),
    ]:
        for hidden in _HIDDEN_BY_THE_SANDBOX:
            if path.is_relative_to(hidden):
                return f"{path}: the service's sandbox hides {hidden}; {advice}"
    return None


def refuse_foreign_folder(home: Path) -> None:
    """The service's user takes over all that is in the home, which must not be a disk of other things."""
    farm = Home(home)
    is_ours = any(path.exists() for path in (farm.settings_file, farm.database_file))
    if not is_ours and set(names_in(home)) - {"lost+found"}:
        raise FarmcamError(f"{home}: holds other files; use a folder of its own, such as {home / USER}")


def lay_down(root: Path, python: Path, home: Path) -> list[Path]:
    """Write the files under `root`, for a Python and a home at these paths on the finished system."""
    for path in (python, home):
        # Unit, sysusers and tmpfiles files each quote in a way of their own.
        if not all(character.isalnum() or character in "/._-+@" for character in str(path)):
            raise FarmcamError(f"{path}: the service needs a path without spaces or punctuation")
    written = []
    for name, destination in DESTINATIONS.items():
        text = (files("farmcam.systemd") / name).read_text()
        text = text.replace(DEFAULT_HOME, "\0").replace(DEFAULT_PYTHON, str(python)).replace("\0", str(home))
        write_durably(root / destination, text.encode(), mode=0o644)
        written.append(root / destination)
    return written


def activate(home: Path) -> None:
    """Make this machine take the files up, and make the home. The service is left for a person to start."""
    _run("systemd-sysusers", f"/{DESTINATIONS['farmcam-sysusers.conf']}")
    create_home(Home(home))
    for path in (home, *home.rglob("*")):
        if not path.is_symlink():
            shutil.chown(path, USER, USER)
            path.chmod(0o2770 if path.is_dir() else path.stat().st_mode & 0o770 | 0o660 * _is_shared(path))
    _run("systemd-tmpfiles", "--create", f"/{DESTINATIONS['farmcam-tmpfiles.conf']}")
    _run("systemctl", "daemon-reload")
    _run("systemctl", "restart", "systemd-sysctl")
    _run("udevadm", "control", "--reload")


def _is_shared(file: Path) -> bool:
    """A file kept from its group on purpose stays so."""
    return bool(file.stat().st_mode & 0o040)


def _run(*command: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    if result.returncode:
        cause = result.stderr.strip().partition("\n")[0]
        raise FarmcamError(f"the files are in place, but `{' '.join(command)}` failed: {cause}")
