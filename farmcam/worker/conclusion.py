"""From a capture that has been read to the rows that record it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import groupby, islice

from farmcam.capture.spool import SpoolError
from farmcam.pictures import encode_jpeg
from farmcam.recognition import presence
from farmcam.recognition.camera_faults import Sight, sight_of
from farmcam.recognition.embedder import CoatPrint, Embedder
from farmcam.recognition.glimpses import Glimpse
from farmcam.recognition.judges import ByClass, Judge
from farmcam.recognition.naming import Animal, Namer
from farmcam.recognition.rail import is_under_the_rail, position_on_rail, rail_drift
from farmcam.recognition.tracking import Floats, Track, follow
from farmcam.store.cows import AmbiguousTag, ensure_cow, find_cows
from farmcam.store.database import Database
from farmcam.store.gallery import ensure_coat
from farmcam.store.results import CaptureResult, SightingResult
from farmcam.worker.carry import carried_into, carry_over
from farmcam.worker.reading import Reading
from farmcam.worker.recogniser import Recogniser

# How long a cow who is not detected is waited for. In a pen she can stand hidden behind another for long.
_MEMORY_S = {"lane": 15.0, "rail": 30.0, "fixed": 60.0, "replay": 60.0}
# Having crossed this much of the lane's picture she has passed, and the next to cross is another cow.
_PASSED = 0.5
# Further than this, in picture widths, and she walked forward rather than backed up.
_SURELY_FORWARD = 0.3
_EMBEDDED_AT_ONCE = 48


@dataclass(frozen=True)
class Conclusion:
    result: CaptureResult
    sight: Sight
    rail_drift: Floats | None


def conclude(reading: Reading, recogniser: Recogniser) -> Conclusion:
    """Track, name and measure. Raises `SpoolError` if no frame could be read."""
    manifest, database = reading.manifest, recogniser.database
    if not reading.frames:
        raise SpoolError(
            f"no frame can be read: {reading.damage[0]}" if reading.damage else "it has no frames"
        )
    galleries = recogniser.galleries()
    judge: Judge = (
        ByClass() if reading.detector.names_cows else galleries.judge(database.farm_day(manifest.started_at))
    )
    drift = rail_drift(reading.frames, manifest.view_width_m) if manifest.kind == "rail" else None
    animals = _animals(reading, judge, galleries.embedder, drift, recogniser.beat)

    sightings = [_sighting(reading, animal, drift, recogniser.beat) for animal in animals]
    if reading.detector.names_cows:
        sightings = [_by_tag(database, one, reading.detector.class_names) for one in sightings]
    carry = None
    if manifest.kind == "lane":
        seen = list(zip(animals, sightings, strict=True))
        sightings, carry = carry_over(manifest, list(reading.records), carried_into(database, manifest), seen)

    sight = sight_of(reading.samples)
    lost = f"{len(reading.damage)} frames unreadable" if reading.damage else None
    result = CaptureResult(
        id=manifest.id,
        station=manifest.station,
        kind=manifest.kind,
        view=manifest.view,
        started_at=manifest.started_at,
        ended_at=manifest.time_of(reading.records[max(reading.records)]),
        model=galleries.embedder.version,
        frames=len(reading.frames),
        sightings=sightings,
        window_run_id=manifest.window_run_id,
        stretch=manifest.pen,
        source=manifest.source,
        dated=manifest.dated,
        clock_suspect=manifest.clock_suspect,
        cut_short=reading.capture.ending in ("fault", "recovered"),
        brightness=round(sight.brightness, 1),
        sharpness=round(sight.sharpness, 3),
        problem=sight.fault,
        note="; ".join(filter(None, (reading.depth.note, lost))) or None,
        carry=carry,
    )
    return Conclusion(result, sight, drift)


def _animals(
    reading: Reading, judge: Judge, embedder: Embedder, drift: Floats | None, beat: Callable[[], None]
) -> list[Animal]:
    manifest, records = reading.manifest, reading.records.values()
    camera_m = [record.rail_position_m for record in records if record.rail_position_m is not None]

    def is_watched(glimpses: Sequence[Glimpse]) -> bool:
        if manifest.kind == "lane":
            return presence.passes_the_lane(glimpses, manifest.view, len(reading.frames))
        return is_under_the_rail(glimpses, drift, camera_m)

    # Photos in a folder may each be of another cow, where film shows each cow again and again.
    is_film = not any(record.source for record in records)
    tracks = follow(reading.frames, _MEMORY_S[manifest.kind], drift)
    tracks = presence.real_cows(tracks, reading.frames, is_film=is_film)
    tracks = [track for track in tracks if is_watched(track.glimpses)]
    if manifest.kind == "lane":
        tracks = presence.in_single_file(tracks)
    namer = Namer(
        judge,
        _embedding(reading, tracks, embedder, beat),
        _has_not_passed_twice if manifest.kind == "lane" else lambda first, second: True,
        is_film=is_film,
    )
    return [animal for animal in namer.animals(tracks) if is_watched(animal.glimpses)]


def _has_not_passed_twice(first: Animal, second: Animal) -> bool:
    travels = presence.travel(first.glimpses), presence.travel(second.glimpses)
    return travels[0] * travels[1] < 0 or min(map(abs, travels)) < _PASSED


def _embedding(
    reading: Reading, tracks: Sequence[Track], embedder: Embedder, beat: Callable[[], None]
) -> Callable[[Sequence[Glimpse]], list[CoatPrint]]:
    """In a lane, the way she walks says which flank shows, more surely than any one picture does."""
    flanks: dict[Glimpse, str] = {}
    if (reading.manifest.kind, reading.manifest.view) == ("lane", "side"):
        for track in tracks:
            if abs(travelled := presence.travel(track.glimpses)) >= _SURELY_FORWARD:
                flanks |= dict.fromkeys(track.glimpses, "right" if travelled > 0 else "left")

    def embed(glimpses: Sequence[Glimpse]) -> list[CoatPrint]:
        prints = []
        for view, alike in groupby(glimpses, lambda one: flanks.get(one, reading.manifest.view)):
            while batch := list(islice(alike, _EMBEDDED_AT_ONCE)):
                beat()
                prints += embedder.embed(reading.crops(batch), view)
        return prints

    return embed


def _sighting(
    reading: Reading, animal: Animal, drift: Floats | None, beat: Callable[[], None]
) -> SightingResult:
    beat()
    manifest, glimpses, best, match = reading.manifest, animal.glimpses, animal.best, animal.match
    size = reading.depth.size_of(glimpses, reading.records, animal.view)
    x1, y1, x2, y2 = best.xyxy.tolist()
    on_rail = manifest.kind == "rail"
    return SightingResult(
        started_at=manifest.started_at + timedelta(seconds=glimpses[0].at_s),
        ended_at=manifest.started_at + timedelta(seconds=glimpses[-1].at_s),
        view=animal.view,
        guess_coat_id=match.coat_id,
        guess_sure=match.sure,
        score=None if match.coat_id is None else match.score,
        stranger=match.stranger,
        plain=match.plain,
        usable=animal.usable and (match.sure or not animal.may_mislead),
        frames=len(glimpses),
        rail_position_m=position_on_rail(glimpses, drift) if on_rail else None,
        direction=None if on_rail else presence.direction_of(presence.travel(glimpses)),
        height_m=None if size is None else size.height_m,
        length_m=None if size is None else size.length_m,
        frame=best.frame,
        xyxy=(x1, y1, x2, y2),
        jpeg=encode_jpeg(reading.crops([best])[0]),
        vector=animal.prints[best].vector,
    )


def _by_tag(database: Database, sighting: SightingResult, tags: Sequence[str]) -> SightingResult:
    """Turn an identity detector's class into the coat of the cow who wore that tag on the day."""
    unknown = replace(sighting, guess_coat_id=None, guess_sure=False)
    if sighting.guess_coat_id is None or sighting.view is None or not sighting.guess_sure:
        return unknown
    tag, day = tags[sighting.guess_coat_id], database.farm_day(sighting.started_at)
    with database.write() as connection:
        if find_cows(connection, tag) and not find_cows(connection, tag, day):
            return unknown  # She has left, and the model has yet to be trained again.
        try:
            cow_id = ensure_cow(connection, tag, day, "model")
        except AmbiguousTag:
            return unknown
        return replace(sighting, guess_coat_id=ensure_coat(connection, cow_id, sighting.view))
