"""Barn walk: one rail pass in the order that the animals stand, to be named from the feed fence."""

from collections import Counter

from fastapi import APIRouter, Request, Response

from farmcam.store import browse
from farmcam.store.queries import recorded_stations
from farmcam.web.farm import TheFarm
from farmcam.web.rendering import render

router = APIRouter()


@router.get("/walk")
def walk(request: Request, farm: TheFarm, capture: str = "", reverse: bool = False) -> Response:
    """Forms come back to the same `capture`, so that a new pass does not reshuffle a walk under way."""
    with farm.read() as connection:
        places: dict[tuple[str, str | None], list[browse.RailPass]] = {}
        for station in recorded_stations(connection):
            for one in browse.recent_passes(connection, station):
                places.setdefault((one.station, one.stretch), []).append(one)
        latest = sorted(map(_latest_whole, places.values()), key=lambda one: (one.station, one.stretch or ""))
        asked = (one for passes in places.values() for one in passes if one.capture_id == capture)
        shown = next(asked, None) or max(latest, key=lambda one: one.started_at, default=None)
        if shown is None:
            has_rail = any(station.kind == "rail" for station in farm.settings.stations.values())
            return render(request, "walk.html", shown=None, has_rail=has_rail)
        animals = browse.in_rail_order(connection, shown.capture_id)
        tags = browse.present_tags(connection, farm.today())
    same_place = places[shown.station, shown.stretch]
    index = same_place.index(shown)
    counts = Counter(seen.cow_id for seen in animals if seen.cow_id)
    return render(
        request,
        "walk.html",
        shown=shown,
        places=latest,
        earlier=same_place[index + 1] if index + 1 < len(same_place) else None,
        newest=_latest_whole(same_place),
        animals=animals[::-1] if reverse else animals,
        twice={cow_id for cow_id, count in counts.items() if count > 1},
        reverse=reverse,
        tags=tags,
    )


def _latest_whole(passes: list[browse.RailPass]) -> browse.RailPass:
    """A window's last pass is usually cut short, and the one before shows the whole fence."""
    return next((one for one in passes[:2] if not one.cut_short), passes[0])
