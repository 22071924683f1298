"""How devices fail, and how to say so without giving a password away."""

import errno
import re

from farmcam.errors import FarmcamError

# Greedy up to the last "@", because people paste passwords that hold "@" and "/" unescaped.
_USER_INFO = re.compile(r"(?<=://)\S*@")
_NAMED_SECRET = re.compile(
    r"(?i)(?<=[?&;_/])((?:password|passwd|pass|pwd|token|secret|key|apikey|auth)=)[^\s&;'\"]+"
)


def redact(text: str) -> str:
    """`text` with the user, password and secret parameters of every URL in it starred out."""
    return _NAMED_SECRET.sub(r"\1***", _USER_INFO.sub("***@", text))


class DeviceError(FarmcamError):
    """A device is absent, silent or babbling. Close it, back off and open it again."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class DeviceBusy(DeviceError):
    """Another process holds the device."""


class SafetyStop(DeviceError):
    """The rail met a limit, an emergency stop, Door or Hold, or could not home.

    Nothing may move it until a person has looked. Opening the port reboots many controllers, which then
    forget why they stopped, so the caller must record this where a restart finds it.
    """


class EndOfFootage(DeviceError):
    """A file camera has played its last frame. Not a fault: opening it again starts the file over."""


def why_not_opened(name: str, error: OSError, listing: str, group: str) -> DeviceError:
    """The cause and the fix for a device node that will not open."""
    if error.errno in (errno.EAGAIN, errno.EBUSY):
        return DeviceBusy(f"{name}: in use by another process")
    if error.errno == errno.ENOENT:
        return DeviceError(f"{name}: not there; plug it in, or take its name from {listing}")
    if error.errno in (errno.EACCES, errno.EPERM):
        return DeviceError(f"{name}: permission denied; add this user to the {group} group")
    return DeviceError(f"{name}: {error.strerror or error}; check its name in {listing}")
