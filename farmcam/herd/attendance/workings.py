"""Tallies and verdicts, kept while what they were worked out from stays the same.

A cow's page shows two weeks, each day of which is judged against the two weeks before it.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import lru_cache

from farmcam.herd.attendance.coverage import Backlog
from farmcam.herd.attendance.habits import HISTORY_DAYS
from farmcam.herd.attendance.records import Record
from farmcam.herd.attendance.roll import Roll
from farmcam.herd.attendance.station_day import Sitting, StationDay, judge_station, sitting_of
from farmcam.herd.attendance.tally import tally
from farmcam.settings import Settings


class Workings:
    """Threads may share one: at worst two of them work out the same thing."""

    def __init__(self, roll: Roll) -> None:
        self.roll = roll
        self._sittings: dict[date, tuple[Sequence[Record], list[Sitting]]] = {}
        self._judged: dict[tuple[date, str], tuple[object, StationDay]] = {}

    def judge(
        self, day: date, records: Mapping[date, Sequence[Record]], settings: Settings, backlog: Backlog
    ) -> dict[str, StationDay]:
        """Each station that had a window that day."""
        stations: dict[str, list[Sitting]] = {}
        for earlier in records:
            if 0 <= (day - earlier).days <= HISTORY_DAYS:
                for sitting in self._sittings_of(earlier, records[earlier], settings):
                    stations.setdefault(sitting.tally.record.window.station, []).append(sitting)
        judged = {}
        for name, sittings in stations.items():
            if today := [one for one in sittings if one.day == day]:
                grounds = [(one, backlog.holds_up(one.tally.record.window)) for one in sittings]
                kept = self._judged.get((day, name))
                if kept is None or kept[0] != grounds:
                    verdict = judge_station(today, sittings[: -len(today)], backlog, settings.zone)
                    kept = self._judged[day, name] = grounds, verdict
                judged[name] = kept[1]
        return judged

    def _sittings_of(self, day: date, records: Sequence[Record], settings: Settings) -> list[Sitting]:
        kept = self._sittings.get(day)
        if kept is None or kept[0] is not records:
            sittings = []
            for record in records:
                station = settings.stations.get(record.window.station)
                direction, view = getattr(station, "direction", None), station.view if station else None
                sittings.append(sitting_of(day, tally(record, self.roll, direction, view), self.roll))
            kept = self._sittings[day] = records, sittings
        return kept[1]


@lru_cache(maxsize=2)
def workings_for(roll: Roll) -> Workings:
    """Rolls are equal while the herd list and its coats are unchanged."""
    return Workings(roll)
