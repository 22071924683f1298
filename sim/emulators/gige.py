"""Aravis's own fake camera, which speaks GigE Vision, made to serve our pixels. Each has its own process."""

import ctypes
import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable
from ctypes import c_char_p, c_double, c_uint32, c_void_p
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farmcam.errors import FarmcamError
from farmcam.hardware.calibration import Lens
from farmcam.hardware.frames import Pixels
from farmcam.hardware.helios_pixels import INVALID_COUNT, bytes_per_pixel
from farmcam.sim.emulators.genicam import HEIGHT, OFFSETS_MM, SCALE_MM, WIDTH, Description
from farmcam.sim.emulators.namespace import is_isolated
from farmcam.sim.emulators.pluggable import Pluggable

_LIBRARY = "libaravis-0.8.so.0"
_START_S = 60
_Fill = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint32, c_uint32, c_uint32)


def abcy16(depth_mm: NDArray[np.uint16], lens: Lens) -> bytes:
    """What a Helios sends for this Z, in which 0 is invalid."""
    points_mm = lens.rays(*depth_mm.shape) * depth_mm[..., None]
    counts = np.full((*depth_mm.shape, 4), 1000, "<u2")
    counts[..., :3] = np.rint((points_mm - np.array(OFFSETS_MM, np.float32)) / SCALE_MM).clip(
        0, INVALID_COUNT
    )
    counts[depth_mm == 0] = (INVALID_COUNT, INVALID_COUNT, INVALID_COUNT, 0)
    return counts.tobytes()


def bayer_rg8(bgr: Pixels) -> bytes:
    """What a Triton sends for this picture: red at the top left."""
    mosaic = bgr[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = bgr[::2, ::2, 2], bgr[1::2, 1::2, 0]
    return mosaic.tobytes()


class GigeEmulator(Pluggable):
    """`payload` is pickled to the camera's process, and called there at each trigger."""

    def __init__(self, address: str, description: Description, payload: Callable[[], bytes]) -> None:
        self.address = address
        self._arguments = (address, description, payload)
        self._process: BaseProcess | None = None

    def plug_in(self) -> None:
        if not is_isolated():
            raise FarmcamError("a fake GigE camera runs only in a network namespace with loopback alone")
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(*self._arguments, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self._await_answer()

    def unplug(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()
        self._process = None

    def lose_packets(self, share: float) -> None:
        self._pipe.send(share)
        self._await_answer()

    def freeze(self, is_frozen: bool = True) -> None:
        if self._process and self._process.pid:
            os.kill(self._process.pid, signal.SIGSTOP if is_frozen else signal.SIGCONT)

    def _await_answer(self) -> None:
        try:
            problem = self._pipe.recv() if self._pipe.poll(_START_S) else "it does not answer"
        except EOFError:
            problem = "its process ended"
        if problem:
            self.unplug()
            raise FarmcamError(f"the fake camera at {self.address}: {problem}")


def _serve(address: str, description: Description, payload: Callable[[], bytes], pipe: Connection) -> None:
    """Through ctypes, since giving the fill function through PyGObject crashes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        aravis = ctypes.CDLL(_LIBRARY)
    except OSError:
        pipe.send("Aravis is missing: apt install gir1.2-aravis-0.8")
        return

    def call(name: str, *arguments: Any) -> c_void_p:
        function = getattr(aravis, name)
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def fill(buffer: int, _user: int, _exposure: int, _gain: int, pixel_format: int) -> None:
        data = payload()
        room = description.registers[WIDTH] * description.registers[HEIGHT] * bytes_per_pixel(pixel_format)
        ctypes.memmove(call("arv_buffer_get_data", c_void_p(buffer), None), data, min(len(data), room))

    payload()  # The first picture is slow to draw.
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as xml:
        xml.write(description.xml())
        xml.flush()
        names = (c_char_p(text.encode()) for text in (address, address.replace(".", ""), xml.name))
        server = call("arv_gv_fake_camera_new_full", *names)
    if not aravis.arv_gv_fake_camera_is_running(server):
        pipe.send("it cannot listen there")
        return
    camera, callback = call("arv_gv_fake_camera_get_fake_camera", server), _Fill(fill)
    for register, value in description.registers.items():
        call("arv_fake_camera_write_register", camera, c_uint32(register), c_uint32(value))
    call("arv_fake_camera_set_fill_pattern", camera, callback, None)
    try:
        while True:
            pipe.send(None)
            call("g_object_set", server, b"gvsp-lost-ratio", c_double(pipe.recv()), None)
    except (EOFError, OSError):  # Whoever started it has gone.
        os._exit(0)
