"""Cow: where she was last, her days, her photos, and the ways to put her right."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response

from farmcam.herd.agreement import agreements
from farmcam.herd.attendance.report import cow_days
from farmcam.settings import RailStation
from farmcam.store import browse
from farmcam.store.corrections import history
from farmcam.store.cows import get_cow
from farmcam.store.errors import NotFound
from farmcam.store.gallery import photos_of
from farmcam.store.pairs import plain_cows, standing_pairs
from farmcam.store.photos import photo_path
from farmcam.store.queries import SightingFilter, last_sighting
from farmcam.store.schema import PairKind
from farmcam.times import day_span
from farmcam.web.addresses import go_back
from farmcam.web.farm import Farm, PathId, TheFarm
from farmcam.web.pages import charts
from farmcam.web.rendering import render
from farmcam.web.selection import page_of, station_names

router = APIRouter()

DAYS_SHOWN = 14
SIGHTINGS_SHOWN = 6
CHANGES_SHOWN = 5
PHOTOS_TO_SPLIT = 60
AGREEMENT_DAYS = 30


@router.get("/cows/{cow_id}")
def cow_page(request: Request, farm: TheFarm, cow_id: PathId, done: int | None = None) -> Response:
    today, now = farm.today(), datetime.now(UTC)
    with farm.read() as connection:
        try:
            cow = get_cow(connection, cow_id)
        except NotFound:
            if done:  # The change that led here is what ended her.
                return go_back("/review", done)
            raise
        if cow.cow_id != cow_id:
            return go_back(f"/cows/{cow.cow_id}", done)
        last_day = min(today, cow.left_on or today)
        latest, _ = page_of(connection, SightingFilter(cow_ids=[cow_id]), "", SIGHTINGS_SHOWN)
        pairs = standing_pairs(connection, PairKind.LOOKALIKE, today, cow_id)
        reads = agreements(connection, cow_id=cow_id, between=(now - timedelta(AGREEMENT_DAYS), now))
        facts = {
            "last_seen": last_sighting(connection, [cow_id]),
            "worn": [tag for tag in browse.tags_of(connection, cow_id) if tag.tag != cow.tag],
            "gallery": photos_of(connection, cow_id),
            "lookalikes": [pair.other if pair.cow == cow else pair.cow for pair in pairs],
            "is_plain": cow in plain_cows(connection, today),
            "agreed": sum(tag.agreed for tag in reads),
            "disagreed": sum(tag.disagreed for tag in reads),
            "agreement_days": AGREEMENT_DAYS,
            "changes": history(connection, cow_id=cow_id, limit=CHANGES_SHOWN),
            "tags": browse.present_tags(connection, today),
            **_charts(farm, connection, cow_id, last_day, now),
        }
    reports = cow_days(farm.database, farm.settings, cow_id, last_day, DAYS_SHOWN)
    states = {one.state for report in reports for window in report.windows for one in window.cows}
    return render(
        request,
        "cow.html",
        cow=cow,
        latest=latest,
        attendance=charts.attendance_charts(reports),
        states=states,
        flags=[flag for report in reversed(reports) for flag in report.flags],
        flags_now=reports[-1].flags if last_day == today else (),
        **facts,
    )


def _charts(farm: Farm, connection: sa.Connection, cow_id: int, last: date, now: datetime) -> dict[str, Any]:
    days = [last - timedelta(back) for back in range(DAYS_SHOWN)]
    since, until = day_span(days[-1], farm.zone)[0], day_span(last, farm.zone)[1]
    trail = browse.trail(connection, cow_id, since, until)
    hues = {name: index % charts.HUES for index, name in enumerate(station_names(farm, connection))}
    hers = {seen.station for seen in trail}
    windows = [window for window in browse.watched(connection, since, until) if window.station in hers]
    rails = {name: one for name, one in farm.settings.stations.items() if isinstance(one, RailStation)}
    # Days before any camera watched would be empty rows.
    began = min((row.started_at for row in (*trail, *windows)), default=until).astimezone(farm.zone).date()
    return {
        "hues": {name: hue for name, hue in hues.items() if name in hers},
        "timeline": charts.timeline([d for d in days if d >= began], trail, windows, hues, farm.zone, now),
        "rails": charts.rail_charts(trail, {name: one.rail.length_m for name, one in rails.items()}),
        "days_shown": DAYS_SHOWN,
    }


@router.get("/cows/{cow_id}/split")
def split_page(request: Request, farm: TheFarm, cow_id: PathId, cursor: str = "") -> Response:
    with farm.read() as connection:
        cow = get_cow(connection, cow_id)
        rows, older = page_of(connection, SightingFilter(cow_ids=[cow.cow_id]), cursor, PHOTOS_TO_SPLIT)
    with_photo = [seen for seen in rows if photo_path(farm.home, seen.photo)]
    return render(request, "split.html", cow=cow, rows=with_photo, older=older)
