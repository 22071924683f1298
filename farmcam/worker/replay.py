"""Puts recorded footage through the same queue and worker as a station's."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from farmcam.capture.locks import daemon_is_up
from farmcam.capture.manifest import Manifest
from farmcam.capture.spool import CaptureWriter, Spool
from farmcam.errors import FarmcamError
from farmcam.hardware.errors import DeviceError
from farmcam.hardware.video import VideoFile
from farmcam.limits import MAX_PHOTO_BYTES
from farmcam.pictures import decode_photo, is_photo_name, read_photo_bytes
from farmcam.recognition.quality import CameraView
from farmcam.store.database import Database
from farmcam.store.results import is_recorded
from farmcam.store.schema import captures, sightings
from farmcam.worker.photo_files import Unreadable, folders_under, is_folder, is_video_name, refuse
from farmcam.worker.recogniser import Models
from farmcam.worker.worker import Worker, worker_lock

# Photos carry no rate, so they are taken to be as far apart as one frame in 40 at 30 a second.
_PHOTO_INTERVAL_S = 40 / 30
_POLL_S = 0.1

Progress = Callable[[Iterable[Any], str, int | None], Iterable[Any]]


@dataclass(frozen=True)
class Footage:
    """What becomes one capture: a video, or the photos of one folder."""

    source: str
    photos: tuple[str, ...] = ()


@dataclass(frozen=True)
class Options:
    view: CameraView
    every_nth_frame: int = 40
    started_at: datetime | None = None
    station: str = "replay"
    detector: str | None = None


def footage_in(path: str, unreadable: Unreadable = refuse) -> list[Footage]:
    if not is_folder(path):
        return [Footage(path, (path,) if is_photo_name(Path(path)) else ())]
    found = []
    errors: list[OSError] = []
    for folder, files in folders_under(path, errors.append):
        if photos := tuple(file for file in files if is_photo_name(Path(file))):
            found.append(Footage(folder, photos))
        found += [Footage(file) for file in files if is_video_name(Path(file))]
    for error in errors:
        unreadable(error)
    if not found and not errors:
        raise FarmcamError(f"{path}: holds no video or photo")
    return found


class Replayer:
    """`complain` is told of each photo that cannot be read; the rest of its folder goes through."""

    def __init__(
        self,
        database: Database,
        options: Options,
        complain: Callable[[FarmcamError], None],
        progress: Progress = lambda items, description, total: items,
        models: Models | None = None,
    ) -> None:
        self._database, self._options, self._complain, self._progress = database, options, complain, progress
        self._spool = Spool(database.home)
        self._models = models or Models(database.home)
        self._held = ExitStack()
        self._worker: Worker | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def replay(self, footage: Footage) -> dict[str, Any]:
        """Returns once its rows are in the database."""
        capture_id = self._id_of(footage)
        is_new = not is_recorded(self._database, capture_id)
        if is_new:
            # A broken model is better told now than found by a daemon that would wait on it for ever.
            self._models.detector(self._options.detector)
            self._models.embedder()
            frames = self._queue(footage, capture_id)
            for _ in self._progress(self._worked_frames(footage, capture_id), "Recognising", frames):
                pass
        hers = sightings.c.capture_id == capture_id
        with self._database.read() as connection:
            frames = connection.scalar(sa.select(captures.c.frames).where(captures.c.id == capture_id))
            sure = connection.scalars(sa.select(sightings.c.guess_sure).where(hers)).all()
        counts = {"frames": frames, "sightings": len(sure), "recognised": sum(sure), "new": is_new}
        return {"file": footage.source, "capture_id": capture_id, **counts}

    def _id_of(self, footage: Footage) -> str:
        """From the content and the options alone, so that a copy under another name adds nothing."""
        options = self._options
        if not footage.photos:
            VideoFile(Path(footage.source))  # Refuse what is no video, or too large, before reading it all.
        every_nth = None if footage.photos else options.every_nth_frame
        started_at = options.started_at and options.started_at.astimezone(UTC).isoformat()
        digest = hashlib.sha256(repr((options.view, every_nth, started_at, options.station)).encode())
        for path in map(Path, footage.photos or [footage.source]):
            if not footage.photos or (
                os.access(path, os.R_OK) and path.is_file() and path.stat().st_size <= MAX_PHOTO_BYTES
            ):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:32]

    def _queue(self, footage: Footage, capture_id: str) -> int | None:
        """Returns how many frames it has, unless an earlier run had queued it."""
        options, spool = self._options, self._spool
        for capture in spool.aside(options.station):
            if capture.id == capture_id:
                spool.retry(capture)
        if any(capture.id == capture_id for capture in spool.waiting(options.station)):
            return None
        manifest = Manifest(
            id=capture_id,
            station=options.station,
            kind="replay",
            view=options.view,
            started_at=options.started_at or datetime.now(UTC) - timedelta(seconds=_length_s(footage)),
            dated=options.started_at is not None,
            source=_as_text(footage.source),
            detector=options.detector,
        )
        with spool.begin(manifest) as writer:
            (self._add_photos if footage.photos else self._add_video)(writer, footage)
        return writer.frame_count

    def _add_video(self, writer: CaptureWriter, footage: Footage) -> None:
        video, every_nth = VideoFile(Path(footage.source)), self._options.every_nth_frame
        total = video.frame_count and -(-video.frame_count // every_nth)
        for frame in self._progress(video.frames(every_nth), f"Reading {video.path.name}", total):
            try:
                writer.add(frame.jpeg(), frame.at_s)
            except DeviceError as error:
                raise FarmcamError(f"{footage.source}: frame {frame.number} is damaged ({error})") from None

    def _add_photos(self, writer: CaptureWriter, footage: Footage) -> None:
        errors = []
        for index, file in enumerate(self._progress(footage.photos, "Reading photos", len(footage.photos))):
            try:
                data = read_photo_bytes(Path(file))
                decode_photo(data, file, min_long_side=1)
            except FarmcamError as error:
                errors.append(error)
            else:
                writer.add(
                    data, index * _PHOTO_INTERVAL_S, suffix=Path(file).suffix.lower(), source=_as_text(file)
                )
        for unreadable in errors if writer.frame_count else errors[:-1]:
            self._complain(unreadable)
        if not writer.frame_count:
            raise errors[-1]

    def _worked_frames(self, footage: Footage, capture_id: str) -> Iterator[None]:
        """Yields once for each frame that this process reads, until the capture is off the queue."""
        done, station = 0, self._options.station
        while waiting := [one for one in self._spool.waiting(station) if one.id == capture_id]:
            worker = self._own_worker()
            if worker is None or not worker.step(lambda: True):
                if worker is not None and (delay := worker.delays.get(waiting[0].folder.parent.name)):
                    raise delay.error
                time.sleep(_POLL_S)
            elif (read := worker.frames_read(capture_id)) > done:
                yield from [None] * (read - done)
                done = read
        for capture in self._spool.aside(station):
            if capture.id == capture_id:
                raise FarmcamError(f"{footage.source}: set aside: {capture.reason}")

    def _own_worker(self) -> Worker | None:
        """None while a daemon or another replay is doing the work."""
        if daemon_is_up(self._database.home):
            self._held.close()
            self._worker = None
        elif self._worker is None:
            if self._held.enter_context(worker_lock(self._database.home)):
                self._worker = self._held.enter_context(closing(Worker(self._database, self._models)))
            else:
                self._held.close()
        return self._worker


def _length_s(footage: Footage) -> float:
    """Undated footage is taken to have just ended, so that no row lies in the future."""
    if footage.photos:
        return (len(footage.photos) - 1) * _PHOTO_INTERVAL_S
    return VideoFile(Path(footage.source)).duration_s or 0.0


def _as_text(path: str) -> str:
    return os.fsencode(Path(path).absolute()).decode(errors="replace")
