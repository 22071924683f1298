"""A network namespace with loopback alone. Aravis's fake camera answers broadcasts, so it runs only there."""

import os
import shutil
import subprocess
from collections.abc import Sequence

import psutil

DEPTH_ADDRESS, COLOUR_ADDRESS = "127.0.0.1", "127.0.0.2"
_MARK = "FARMCAM_SIM_NAMESPACE"
_SET_UP = f'ip link set lo up && ip addr add {COLOUR_ADDRESS}/8 dev lo && exec env {_MARK}=1 "$@"'


def is_isolated() -> bool:
    """Whether loopback is the only interface that is up. Some kernels put idle tunnels in every namespace."""
    return [name for name, interface in psutil.net_if_stats().items() if interface.isup] == ["lo"]


def is_ours() -> bool:
    """Whether this process was started through `isolated`."""
    return _MARK in os.environ


def isolated(command: Sequence[str]) -> list[str]:
    """`command`, run in a new namespace under the same process id. It needs no privileges."""
    return ["unshare", "--map-root-user", "--net", "sh", "-c", _SET_UP, "sh", *command]


def entering(pid: int) -> list[str]:
    """What to put before a command to run it in the namespace of that process."""
    return ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials"]


def why_unavailable() -> str | None:
    if missing := [program for program in ("unshare", "nsenter", "ip") if not shutil.which(program)]:
        return f"no {' or '.join(missing)}: apt install util-linux iproute2"
    trial = subprocess.run(isolated(["true"]), capture_output=True, text=True, timeout=30)
    return f"cannot make a network namespace: {trial.stderr.strip()}" if trial.returncode else None
