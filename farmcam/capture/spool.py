"""The capture queue: a folder a capture, moved from state to state by renames.

    queue/open/STATION/ORDER.ID/    being written; its writer holds a lock on the folder
    queue/ready/STATION/ORDER.ID/   published, waiting for the worker
    queue/aside/STATION/ORDER.ID/   kept failing; `reason.txt` says why
    queue/done/DAY/TIME.ID/         recorded in the database; kept until retention takes it

A frame is in the spool once its picture has its final name: its line in the index is written first.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Self, cast
from urllib.parse import quote, unquote

from pydantic import ValidationError

from farmcam.capture.manifest import Ending, FrameRecord, Manifest
from farmcam.errors import FarmcamError
from farmcam.files import LockHeld, locked, make_folder, move_durably, names_in, write_durably
from farmcam.home import Home

MANIFEST, INDEX, ENDING = "manifest.json", "frames.jsonl", "ending.txt"
ATTEMPT, REASON = "attempt-", "reason.txt"
# A folder this young with no manifest may be one that its writer is about to lock.
_BEING_CREATED_S = 60


class SpoolError(FarmcamError):
    """A capture's files are damaged, or another process is writing it."""


class Capture:
    """One capture's folder. Nothing is read until asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name.rpartition(".")[2]

    def __repr__(self) -> str:
        return f"Capture({self.folder})"

    @cached_property
    def manifest(self) -> Manifest:
        try:
            return Manifest.model_validate_json(self.read(MANIFEST))
        except (FileNotFoundError, ValidationError):
            raise SpoolError(f"{self.folder / MANIFEST}: missing or damaged") from None

    def path(self, name: str) -> Path:
        """Where one of its files is now. A capture that was open is followed to where it was published."""
        state = self.folder.parent.parent
        if state.name == "open" and not self.folder.exists():
            self.folder = state.with_name("ready") / self.folder.relative_to(state)
        return self.folder / name

    def read(self, name: str) -> bytes:
        try:
            return self.path(name).read_bytes()
        except FileNotFoundError:  # It may have been published between the look and the read.
            return self.path(name).read_bytes()

    def _text(self, name: str) -> str | None:
        try:
            return self.read(name).decode(errors="replace")
        except FileNotFoundError:
            return None

    def frames(self) -> list[FrameRecord]:
        """The frames whose pictures are on disk, in order. For an open capture, those so far."""
        lines = (self._text(INDEX) or "").split("\n")
        present = set(names_in(self.path("")) or names_in(self.path("")))
        frames = []
        for line in lines:
            with suppress(ValidationError):  # A crash can tear the last line.
                frames.append(FrameRecord.model_validate_json(line))
        return [frame for frame in frames if frame.picture in present]

    @property
    def ending(self) -> Ending | None:
        """How it ended; None while it is open. Once this is set, `frames` is complete."""
        ending = self._text(ENDING)
        if ending is None and self.folder.parent.parent.name != "open":
            return "recovered"
        return cast(Ending | None, ending)

    @property
    def attempts(self) -> int:
        """How often the worker has started on it without getting through."""
        return sum(name.startswith(ATTEMPT) for name in names_in(self.path("")))

    @property
    def reason(self) -> str | None:
        """Why it was set aside."""
        return self._text(REASON)

    def size_bytes(self) -> int:
        return sum((self.folder / name).stat().st_size for name in names_in(self.folder))


class CaptureWriter:
    """Adds frames to an open capture. As a context manager it publishes on success and discards on error."""

    def __init__(self, manifest: Manifest, folder: Path, target: Path) -> None:
        self.manifest = manifest
        self.frame_count = 0
        self.size_bytes = 0
        self._folder, self._target = folder, target
        make_folder(folder)
        with ExitStack() as held:
            held.enter_context(locked(folder, timeout_s=1))
            self._index = held.enter_context((folder / INDEX).open("ab", buffering=0))
            write_durably(folder / MANIFEST, manifest.model_dump_json(exclude_none=True).encode())
            self._held: ExitStack | None = held.pop_all()

    def add(
        self,
        picture: bytes,
        offset_s: float,
        *,
        suffix: str = ".jpg",
        rail_position_m: float | None = None,
        beams: tuple[bool, ...] | None = None,
        depth_png: bytes | None = None,
        source: str | None = None,
    ) -> FrameRecord:
        """Put one encoded picture on disk for good."""
        stem = f"{self.frame_count:06d}"
        record = FrameRecord(
            index=self.frame_count,
            offset_s=offset_s,
            picture=stem + suffix,
            rail_position_m=rail_position_m,
            beams=beams,
            depth=None if depth_png is None else f"{stem}.depth.png",
            source=source,
        )
        self._index.write(record.model_dump_json(exclude_none=True).encode() + b"\n")
        os.fsync(self._index.fileno())
        if record.depth is not None and depth_png is not None:
            write_durably(self._folder / record.depth, depth_png)
        write_durably(self._folder / record.picture, picture)
        self.frame_count += 1
        self.size_bytes += len(picture) + len(depth_png or b"")
        return record

    def publish(self, ending: Ending = "complete") -> Capture | None:
        """Hand the capture to the worker. One with no frame is dropped, and gives None."""
        if self.frame_count == 0:
            self.discard()
            return None
        if self._held is not None:
            held, self._held = self._held, None
            with held:
                with suppress(OSError):  # On a full disk the frames still matter more than how they ended.
                    write_durably(self._folder / ENDING, ending.encode())
                move_durably(self._folder, self._target)
        return Capture(self._target)

    def discard(self) -> None:
        if self._held is not None:
            held, self._held = self._held, None
            with held:
                shutil.rmtree(self._folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.publish()
        else:
            self.discard()


class Spool:
    """A home's capture queue. Any number of processes may write to it; one worker reads it."""

    def __init__(self, home: Home) -> None:
        self._open, self._ready = home.queue / "open", home.queue / "ready"
        self._aside, self._done = home.queue / "aside", home.queue / "done"
        self._last_order: dict[str, int] = {}

    def begin(self, manifest: Manifest) -> CaptureWriter:
        """Open a capture. What an interrupted writer left under the same id is dropped: it starts over."""
        station = quote(manifest.station, safe="").replace(".", "%2E")
        for leftover in self.in_progress(manifest.station):
            if leftover.id == manifest.id:
                try:
                    with locked(leftover.folder):
                        shutil.rmtree(leftover.folder)
                except LockHeld:
                    raise SpoolError(f"{manifest.source or manifest.id}: already being queued") from None
        if station not in self._last_order:
            # The order is counted, not timed, so that a clock step cannot reorder the queue.
            taken = names_in(self._open / station) + names_in(self._ready / station)
            orders = [name.partition(".")[0] for name in taken]
            self._last_order[station] = max((int(order) for order in orders if order.isdecimal()), default=0)
        self._last_order[station] += 1
        name = f"{self._last_order[station]:010d}.{manifest.id}"
        make_folder(self._ready / station)
        return CaptureWriter(manifest, self._open / station / name, self._ready / station / name)

    def recover(self, station: str | None = None) -> list[Capture]:
        """Publish, as far as they got, the captures whose writers died. A cut replay is dropped instead."""
        recovered = []
        for capture in self.in_progress(station):
            folder = capture.folder
            with suppress(LockHeld, OSError):  # What a full disk holds back is recovered later.
                age_s = abs(time.time() - folder.stat().st_mtime)
                if not (folder / MANIFEST).exists() and age_s < _BEING_CREATED_S:
                    continue
                with locked(folder):
                    if capture.frames() and not _is_replay(capture):
                        target = self._ready / folder.relative_to(self._open)
                        move_durably(folder, target)
                        recovered.append(Capture(target))
                    else:
                        shutil.rmtree(folder)
        return recovered

    def in_progress(self, station: str | None = None) -> list[Capture]:
        """Captures still being written. The worker may start on a lane's frames before it is published."""
        return _captures(self._open, station)

    def waiting(self, station: str | None = None) -> list[Capture]:
        """Published captures, oldest first within each station."""
        return _captures(self._ready, station)

    def oldest_waiting(self) -> list[Capture]:
        """The next capture of each station that has one. Cheap enough to poll."""
        folders = (self._ready / station for station in names_in(self._ready))
        return [Capture(folder / name) for folder in folders for name in names_in(folder)[:1]]

    def depth(self) -> int:
        """How many captures wait."""
        return sum(len(names_in(self._ready / station)) for station in names_in(self._ready))

    def finish(self, capture: Capture) -> Capture:
        """Take a capture off the queue once its results are committed. Its frames are kept for a while."""
        now = datetime.now(UTC)
        target = self._done / f"{now:%Y-%m-%d}" / f"{now:%H%M%S%f}.{capture.id}"
        try:
            move_durably(capture.path(""), target)
        except OSError:  # A full disk has no room for a new day's folder, and these frames go first anyway.
            self.delete(capture)
        return Capture(target)

    def set_attempts(self, capture: Capture, attempts: int) -> None:
        """The count is kept as empty files, which still fit on a full disk."""
        for number in range(capture.attempts, attempts):
            capture.path(f"{ATTEMPT}{number}").touch()
        for number in reversed(range(attempts, capture.attempts)):
            capture.path(f"{ATTEMPT}{number}").unlink(missing_ok=True)

    def set_aside(self, capture: Capture, reason: str) -> Capture:
        write_durably(capture.path(REASON), reason.encode(errors="replace"))
        target = self._aside / capture.folder.parent.name / capture.folder.name
        if target.exists():
            shutil.rmtree(target)
        move_durably(capture.folder, target)
        return Capture(target)

    def aside(self, station: str | None = None) -> list[Capture]:
        return _captures(self._aside, station)

    def retry(self, capture: Capture) -> Capture:
        """Put a capture that was set aside back in the queue, with a clean record."""
        self.set_attempts(capture, 0)
        capture.path(REASON).unlink(missing_ok=True)
        target = self._ready / capture.folder.relative_to(self._aside)
        move_durably(capture.folder, target)
        return Capture(target)

    def kept(self, before: date | None = None) -> Iterator[Capture]:
        """Processed captures whose frames remain, in the order processed; `before` a UTC day, if given."""
        for day in names_in(self._done):
            if before is None or day < before.isoformat():
                yield from (Capture(self._done / day / name) for name in names_in(self._done / day))

    def find_kept(self, capture_id: str) -> Capture | None:
        return next((capture for capture in self.kept() if capture.id == capture_id), None)

    def delete(self, capture: Capture) -> None:
        """Remove a capture's files for good."""
        with suppress(FileNotFoundError):
            shutil.rmtree(capture.folder)
        if capture.folder.parent.parent == self._done:
            with suppress(OSError):
                capture.folder.parent.rmdir()


def _captures(state: Path, station: str | None) -> list[Capture]:
    folders = [state / name for name in names_in(state) if station in (None, unquote(name))]
    return [Capture(folder / name) for folder in folders for name in names_in(folder)]


def _is_replay(capture: Capture) -> bool:
    try:
        return capture.manifest.kind == "replay"
    except SpoolError:
        return False
