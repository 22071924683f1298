"""Waiting, small videos, and what the tests need of the machine."""

import subprocess
import sys
import time
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from farmcam.hardware.contracts import RailState
from farmcam.sim.emulators import namespace

SIZE = (160, 96)


def until(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def settled(rail):
    """The rail's status once it is idle."""
    return until(lambda: (status := rail.status()).state is RailState.IDLE and status)


def homed(rail):
    rail.home()
    settled(rail)
    return rail


def poll_for_ever(call):
    """For a call that must sooner or later raise."""
    until(lambda: call() and False)


def numbered_picture(number):
    """Its number can be read back after lossy coding."""
    picture = np.full((SIZE[1], SIZE[0], 3), (40, 120, 200), np.uint8)
    for bit in range(10):
        picture[:32, 16 * bit : 16 * bit + 16] = 255 * (number >> bit & 1)
    return cv2.circle(picture, (3 * number % SIZE[0], 64), 12, (250, 250, 250), -1)


def number_in(picture):
    return sum(int(picture[16, 16 * bit + 8, 1] > 127) << bit for bit in range(10))


def jpeg_of(picture):
    return cv2.imencode(".jpg", picture)[1].tobytes()


def write_video(path, frames, codec="libx264", options=None, fps=30, container_options=None):
    with av.open(str(path), "w", options=container_options or {}) as container:
        stream = container.add_stream(codec, fps, options=options or {})
        stream.codec_context.width, stream.codec_context.height = SIZE
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered_picture(number), "bgr24")))
        container.mux(stream.encode(None))
    return path


def need_typelib(name, version, package):
    gi = pytest.importorskip("gi", reason="no PyGObject: pip install farmcam[helios]")
    try:
        gi.require_version(name, version)
    except ValueError:
        pytest.skip(f"no {name}: apt install {package}")


def run_isolated(test_file, tmp_path):
    """Run a file of tests that use fake GigE cameras, in a network namespace with loopback alone."""
    need_typelib("Aravis", "0.8", "gir1.2-aravis-0.8")
    if reason := namespace.why_unavailable():
        pytest.skip(reason)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}"]
    command.append(Path(__file__).with_name(test_file))
    result = subprocess.run(namespace.isolated(command), capture_output=True, text=True)
    assert result.returncode == 0 and "skipped" not in result.stdout, result.stdout + result.stderr
