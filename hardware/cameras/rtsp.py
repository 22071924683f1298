"""A network camera, through PyAV."""

import math
import time
from collections.abc import Generator, Iterator
from functools import partial

import av
from av.container import InputContainer

from farmcam import limits
from farmcam.hardware.cameras.live import MAX_AGE_S, LiveCamera
from farmcam.hardware.contracts import DeviceError, Frame
from farmcam.hardware.errors import redact
from farmcam.hardware.settings import RtspCameraSettings
from farmcam.hardware.video import decode_in_parallel, pixels_of

# How much slower than ours a camera's clock may run before its frames are taken to be late.
_DRIFT = 0.05


class StreamClock:
    """Places a stream's own times on ours, so that frames held up on the way show their true age."""

    def __init__(self) -> None:
        self._offset_s = math.inf
        self._last_s = -math.inf

    def taken_at(self, stream_s: float | None, arrived_s: float) -> float:
        if stream_s is None:
            return arrived_s
        step_s = stream_s - self._last_s
        # The quickest arrival yet gives the offset. A stream whose time jumps back has started afresh.
        allowed_s = math.inf if step_s < -MAX_AGE_S else self._offset_s + _DRIFT * max(step_s, 0)
        self._offset_s, self._last_s = min(arrived_s - stream_s, allowed_s), stream_s
        return stream_s + self._offset_s


class RtspCamera(LiveCamera):
    def __init__(self, settings: RtspCameraSettings) -> None:
        super().__init__(redact(settings.url), settings.timeout_s)
        self._settings = settings

    def _frames(self) -> Generator[Frame | None]:
        options = {
            "rtsp_transport": self._settings.transport,
            "allowed_media_types": "video",
            "timeout": str(round(self._timeout_s * 1e6)),
            # Frames read to probe the stream are old by the time they come out.
            "analyzeduration": "100000",
            "fpsprobesize": "0",
        }
        try:
            with av.open(
                self._settings.url, format="rtsp", options=options, timeout=self._timeout_s
            ) as container:
                yield from self._live(container)
        except av.FFmpegError as error:
            # PyAV's own message quotes the URL, password and all.
            raise DeviceError(f"{self._name}: {_explain(error)}") from None

    def _live(self, container: InputContainer) -> Iterator[Frame | None]:
        if not container.streams.video:
            raise DeviceError(f"{self._name}: sends no video; check the path")
        stream, clock, number = container.streams.video[0], StreamClock(), 0
        limits.check_pixels(self._name, stream.codec_context.width, stream.codec_context.height)
        decode_in_parallel(stream)
        for packet in container.demux(stream):
            frames = _frames_in(packet, stream)
            for frame, stream_s in frames:
                now = time.monotonic()
                frame.number, frame.at_s = number, clock.taken_at(stream_s, now)
                number += 1
                is_late = now - frame.at_s > MAX_AGE_S
                self._withheld_because = (
                    "its frames come late, so try its smaller stream" if is_late else None
                )
                yield None if is_late else frame
            if not frames:
                yield None


def _frames_in(
    packet: "av.Packet[av.VideoStream]", stream: av.VideoStream
) -> list[tuple[Frame, float | None]]:
    """The whole pictures that a packet completes, each with its time in the stream."""
    if not packet.size:
        return []
    if stream.codec_context.name == "mjpeg":
        stream_s = None if packet.pts is None else float(packet.pts * packet.time_base)
        return [(Frame(bytes(packet), 0, 0), stream_s)]
    try:
        decoded = stream.decode(packet)
    except av.InvalidDataError:  # A packet was lost; the next key frame mends it.
        return []
    return [(Frame(partial(pixels_of, each), 0, 0), each.time) for each in decoded if not each.is_corrupt]


def _explain(error: av.FFmpegError) -> str:
    match error:
        case av.error.HTTPUnauthorizedError() | av.error.HTTPForbiddenError():
            return "refused the user or password; check them in url"
        case av.error.HTTPNotFoundError():
            return "has no such stream; check the path in url"
        case av.error.ExitError() | av.error.InvalidDataError() | TimeoutError():
            return "did not answer in time, or not with video; check the camera and its address"
    return f"{error.strerror}; check the camera's power, cable and address"
