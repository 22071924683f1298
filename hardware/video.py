"""Reads every Nth frame of a video file, doing as little as it can for the others.

MJPEG is never decoded. With H.264 and its kin, a first pass over the packets shows which can be left out:
those after the last wanted frame of each group, and frames that no other is predicted from.
"""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from farmcam import limits
from farmcam.errors import FarmcamError
from farmcam.hardware.frames import Frame, Pixels

# Containers that stamp each packet with the time it is shown. The others are decoded from end to end.
_STAMPED = {"mov", "matroska", "mpegts"}
# How far short of its stated length a whole file may end: sound can outlast the picture.
_SLACK_S = 1.0
_USUAL_FPS = 25.0
_MOST_THREADS = 5
# FFmpeg would draw a text file's letters, and call that a video.
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}


class VideoError(FarmcamError):
    """A file is not a video, or is damaged or cut short."""


def decode_in_parallel(stream: av.VideoStream) -> None:
    stream.codec_context.thread_type = "AUTO"
    # Each thread holds frames of its own, so a big machine must not use all its cores.
    stream.codec_context.thread_count = min(len(os.sched_getaffinity(0)) + 1, _MOST_THREADS)


def pixels_of(frame: av.VideoFrame) -> Pixels:
    """BGR, turned upright if a phone recorded it on its side."""
    pixels = frame.to_ndarray(format="bgr24")
    return cast(Pixels, np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90))))


@dataclass(frozen=True, slots=True)
class _Stamp:
    pts: int
    is_key: bool
    is_shown: bool


class VideoFile:
    """A video on disk. Making one checks its header; no file is held between calls of `frames`.

    `frame_count` is what the header says or implies, and None if it does neither.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as (container, stream):
            self.size = (stream.codec_context.width, stream.codec_context.height)
            if not all(self.size):
                raise VideoError(f"{path}: its video has no readable frame")
            limits.check_pixels(path, *self.size)
            self.fps = float(stream.average_rate or stream.guessed_rate or _USUAL_FPS)
            self.duration_s = container.duration / av.time_base if container.duration else None
            self.frame_count = stream.frames or round((self.duration_s or 0) * self.fps) or None
            self._is_mjpeg = stream.codec_context.name == "mjpeg"
            self._is_stamped = container.format.name.split(",")[0] in _STAMPED

    def frames(self, every_nth: int = 1) -> Generator[Frame]:
        """Frames 0, N, 2N and so on. A `VideoError` can come after good frames."""
        if self._is_mjpeg:
            yield from self._undecoded(every_nth)
            return
        resume_at: int | None = 0
        if self._is_stamped and every_nth > 1:
            resume_at = yield from self._decode_needed(every_nth)
        if resume_at is not None:
            yield from self._decode_all(every_nth, resume_at)

    def _undecoded(self, every_nth: int) -> Iterator[Frame]:
        with self._opened() as (container, stream):
            for number, packet in enumerate(self._packets(container, stream)):
                if number % every_nth == 0:
                    yield Frame(bytes(packet), number, self._seconds(stream, packet.pts, number))

    def _decode_all(self, every_nth: int, first: int) -> Iterator[Frame]:
        def decoded() -> Iterator[av.VideoFrame]:
            for packet in self._packets(container, stream):
                yield from stream.decode(packet)
            yield from stream.decode(None)

        with self._opened() as (container, stream):
            number = -1
            for number, frame in enumerate(decoded()):
                if number >= first and number % every_nth == 0:
                    pts = frame.pts if self._is_stamped else None
                    yield Frame(partial(pixels_of, frame), number, self._seconds(stream, pts, number))
            if number < 0:
                raise VideoError(f"{self.path}: its video has no readable frame")

    def _decode_needed(self, every_nth: int) -> Generator[Frame, None, int | None]:
        """Returns None when done, or the frame from which the short cut does not hold."""
        stamps = self._stamps()
        if not stamps:
            return 0
        wanted = sorted(stamp.pts for stamp in stamps if stamp.is_shown)[::every_nth]
        is_wanted = set(wanted)

        def decoded() -> Iterator[av.VideoFrame]:
            decoder, is_running = stream.codec_context, False
            decoder.thread_count = _MOST_THREADS  # A frame that is skipped still takes a thread's turn.
            for packet, is_needed in zip(
                self._packets(container, stream), _needed(stamps, is_wanted), strict=False
            ):
                if is_needed:
                    decoder.skip_frame = "DEFAULT" if packet.pts in is_wanted else "NONREF"
                    yield from decoder.decode(packet)
                elif is_running:
                    yield from decoder.decode(None)
                    decoder.flush_buffers()
                is_running = is_needed
            if is_running:
                yield from decoder.decode(None)

        done = 0
        with self._opened() as (container, stream):
            for frame in decoded():
                if frame.pts in is_wanted:
                    if frame.pts != wanted[done]:  # A "key" frame needed earlier ones after all.
                        break
                    number = done * every_nth
                    yield Frame(partial(pixels_of, frame), number, self._seconds(stream, frame.pts, number))
                    done += 1
                    if done == len(wanted):
                        return None
        return done * every_nth

    def _stamps(self) -> list[_Stamp]:
        """One for each packet; none if they do not show the order of the frames."""
        stamps: list[_Stamp] = []
        with self._opened() as (container, stream):
            for packet in self._packets(container, stream):
                if packet.pts is None:
                    return []
                stamps.append(_Stamp(packet.pts, packet.is_keyframe, not packet.is_discard))
        keys = [stamp.pts for stamp in stamps if stamp.is_key]
        is_orderly = keys == sorted(keys) and len({stamp.pts for stamp in stamps}) == len(stamps)
        return stamps if is_orderly and keys and keys[0] == min(stamp.pts for stamp in stamps) else []

    def _packets(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator["av.Packet[av.VideoStream]"]:
        """The packets from the first key frame on, and then an error if the file ends early."""
        count, has_key, last_pts = 0, self._is_mjpeg, None
        for packet in container.demux(stream):
            if not packet.size:
                continue
            count += 1
            if packet.pts is not None:
                last_pts = max(packet.pts, last_pts or 0)
            # A transport stream marks a packet lost on the wire the same way, and plays on.
            if packet.is_corrupt and container.format.name != "mpegts":
                raise VideoError(f"{self.path}: truncated or damaged at frame {count}; copy it again")
            has_key = has_key or packet.is_keyframe
            if has_key:
                yield packet
        if not count or not has_key:
            raise VideoError(f"{self.path}: its video has no readable frame")
        reached_s = self._seconds(stream, last_pts, count) + 1 / self.fps
        if stream.frames:
            is_short = count < stream.frames and reached_s < self._stated_s(container, stream) - 2 / self.fps
        else:
            is_short = reached_s < self._stated_s(container, stream) - _SLACK_S
        if is_short:
            raise VideoError(f"{self.path}: truncated after {count} frames; copy it again")

    def _stated_s(self, container: InputContainer, stream: av.VideoStream) -> float:
        """The video's length by its header, or 0 where there is only an estimate from the file's size."""
        match container.format.name.split(",")[0]:
            case "avi":
                return float(stream.frames * (stream.time_base or 0))
            case "mov":
                return float((stream.duration or 0) * (stream.time_base or 0))
            case "matroska" if len(container.streams) == 1:
                return (self.duration_s or 0) - float((stream.start_time or 0) * (stream.time_base or 0))
        return 0

    def _seconds(self, stream: av.VideoStream, pts: int | None, number: int) -> float:
        if pts is None or stream.time_base is None:
            return number / self.fps
        return max(0.0, float((pts - (stream.start_time or 0)) * stream.time_base))

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            limits.check_bytes(self.path, self.path.stat().st_size, limits.MAX_VIDEO_BYTES)
            if not self.path.is_file():
                raise VideoError(f"{self.path}: not a video file")
            # A playlist under a video's name must not send us to the network.
            with av.open(str(self.path.absolute()), options={"protocol_whitelist": "file"}) as container:
                if not container.streams.video or container.streams.video[0].codec_context is None:
                    raise VideoError(f"{self.path}: holds no video that can be decoded")
                stream = container.streams.video[0]
                if stream.codec_context.name in _TEXT_CODECS:
                    raise VideoError(f"{self.path}: not a video file")
                decode_in_parallel(stream)
                yield container, stream
        except OSError as error:
            raise VideoError(f"{self.path}: {error.strerror}") from None
        except av.FFmpegError as error:
            raise VideoError(
                f"{self.path}: not a video, or truncated or damaged ({error.strerror})"
            ) from None


def _needed(stamps: list[_Stamp], wanted: set[int]) -> list[bool]:
    """For each packet, in decoding order, whether a wanted frame may depend on it."""
    needed = [False] * len(stamps)
    edges = [index for index, stamp in enumerate(stamps) if stamp.is_key] + [len(stamps)]
    for before, (start, end) in zip([0, *edges], pairwise(edges), strict=False):
        hits = [index for index in range(start, end) if stamps[index].pts in wanted]
        if hits:
            # A frame shown before its group's key frame is also predicted from the group before.
            is_open = any(stamps[index].pts < stamps[start].pts for index in hits)
            first = before if is_open else start
            needed[first : hits[-1] + 1] = [True] * (hits[-1] + 1 - first)
    return needed
