"""One GigE Vision camera on software trigger, through Aravis. Opened by address, with no broadcast."""

import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from farmcam.hardware.errors import DeviceBusy, DeviceError

Node = bool | int | float | str

# With the kernel's usual buffer, few full-size frames arrive whole. net.core.rmem_max caps this.
SOCKET_BUFFER_BYTES = 16 * 2**20
_CONTROL_PORT = 3956
_BUFFERS = 3
# Aravis reads a camera's description with one parser for the whole process, and corrupts memory if two
# threads open cameras at once.
_opening = threading.Lock()
_SOFTWARE_TRIGGER = {
    "AcquisitionMode": "Continuous",
    "TriggerSelector": "FrameStart",
    "TriggerMode": "On",
    "TriggerSource": "Software",
}


class IncompleteFrame(DeviceError):
    """Packets were lost. The camera is still there, and the next trigger may do better."""


@dataclass(frozen=True)
class RawFrame:
    data: bytes
    pixel_format: int
    width: int
    height: int
    at_s: float


def _libraries() -> tuple[Any, Any, Any]:
    try:
        import gi

        gi.require_version("Aravis", "0.8")
        from gi.repository import Aravis, Gio, GLib
    except (ImportError, ValueError):
        raise DeviceError(
            "the helios driver needs Aravis: apt install gir1.2-aravis-0.8, then pip install farmcam[helios]"
        ) from None
    return Aravis, Gio, GLib


class GigeCamera:
    """Made connected. After any failure but `IncompleteFrame`, close it and make another."""

    def __init__(self, address: str, timeout_s: float) -> None:
        with _opening:
            self._aravis, gio, self._glib = _libraries()
        self.address = address
        self._timeout_s = timeout_s
        self._stream: Any = None
        self._is_reachable = True
        self._tells_when_armed = False
        try:
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
                probe.connect((address, _CONTROL_PORT))  # Sends nothing: it only picks our interface.
                ours = probe.getsockname()[0]
            with _opening:
                device = self._aravis.GvDevice.new(*map(gio.InetAddress.new_from_string, (ours, address)))
                self._camera = self._aravis.Camera.new_with_device(device)
        except (OSError, self._glib.Error):
            raise DeviceError(f"{address}: no camera answers; check its PoE, cable and address") from None
        # Opening succeeds even when another process has the camera.
        if not device.is_controller():
            raise DeviceBusy(f"{address}: held by another process; after a crash it frees itself in a minute")

    def write(self, nodes: Mapping[str, Node], optional: bool = False) -> None:
        for name, value in nodes.items():
            with self._talking(f"set {name} to {value}"):
                if optional and not self._camera.is_feature_available(name):
                    continue
                node = self._camera.get_device().get_feature(name)
                if node is None:
                    raise DeviceError(f"{self.address}: has no {name}; are the two addresses swapped?")
                node.set_value_from_string(str(value).lower() if isinstance(value, bool) else str(value))

    def read_float(self, name: str) -> float:
        with self._talking(f"read {name}"):
            return float(self._camera.get_float(name))

    def start(self, packet_size: int, packet_delay_ns: int) -> None:
        aravis, camera = self._aravis, self._camera
        self.write(_SOFTWARE_TRIGGER)
        with self._talking("start its stream"):
            camera.gv_set_packet_size(packet_size)
            camera.gv_set_packet_size_adjustment(aravis.GvPacketSizeAdjustment.NEVER)
            if packet_delay_ns or camera.is_feature_available("GevSCPD"):
                camera.gv_set_packet_delay(packet_delay_ns)
            # Plain UDP needs no privileges.
            camera.gv_set_stream_options(aravis.GvStreamOption.PACKET_SOCKET_DISABLED)
            self._stream = camera.create_stream(None, None)
            self._stream.set_property("socket-buffer", aravis.GvStreamSocketBuffer.FIXED)
            self._stream.set_property("socket-buffer-size", SOCKET_BUFFER_BYTES)
            # A frame with a lost packet is given up well before the camera is, while the cow is still there.
            self._stream.set_property("frame-retention", round(self._timeout_s * 1e6 / 4))
            for _ in range(_BUFFERS):
                self._stream.push_buffer(aravis.Buffer.new_allocate(camera.get_payload()))
            self._tells_when_armed = camera.is_feature_available("TriggerArmed")
            camera.start_acquisition()

    def stop(self) -> None:
        """Format, size and trigger are locked while it streams, as it may still be doing after a crash."""
        with self._talking("stop its stream"):
            self._camera.stop_acquisition()

    def take(self) -> RawFrame:
        # The queue is oldest first, and whatever is in it now was not taken on this trigger.
        while (old := self._stream.try_pop_buffer()) is not None:
            self._stream.push_buffer(old)
        with self._talking("be triggered"):
            deadline = time.monotonic() + self._timeout_s
            while self._tells_when_armed and not self._camera.get_boolean("TriggerArmed"):
                if time.monotonic() > deadline:
                    raise DeviceError(f"{self.address}: never became ready for a trigger")
                time.sleep(0.001)
            at_s = time.monotonic()
            self._camera.software_trigger()
        buffer = self._stream.timeout_pop_buffer(round(self._timeout_s * 1e6))
        if buffer is None:
            raise DeviceError(f"{self.address}: sent no frame; check that packet_size fits the network's MTU")
        try:
            # A failed buffer can be of full length, and hold an earlier frame.
            if buffer.get_status() != self._aravis.BufferStatus.SUCCESS:
                raise IncompleteFrame(
                    f"{self.address}: frames arrive incomplete; raise net.core.rmem_max or packet_delay_ns"
                )
            size = buffer.get_image_width(), buffer.get_image_height()
            return RawFrame(buffer.get_data(), buffer.get_image_pixel_format() & 0xFFFF_FFFF, *size, at_s)
        finally:
            self._stream.push_buffer(buffer)

    def close(self) -> None:
        """Takes some seconds if the camera has gone."""
        if self._camera is not None and self._is_reachable:
            with suppress(self._glib.Error):
                self._camera.stop_acquisition()
                self._camera.get_device().leave_control()
        self._stream = self._camera = None

    @contextmanager
    def _talking(self, doing: str) -> Iterator[None]:
        try:
            yield
        except self._glib.Error as error:
            self._is_reachable = error.code != self._aravis.DeviceError.TIMEOUT
            raise DeviceError(f"{self.address}: could not {doing}: {error.message}") from None
