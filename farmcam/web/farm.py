"""What every page and API call works on."""

import threading
from contextlib import AbstractContextManager, suppress
from datetime import UTC, date, datetime
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Path, Request

from farmcam.capture.health import Health, read_health
from farmcam.errors import FarmcamError
from farmcam.herd.attendance.report import cow_days
from farmcam.home import Home
from farmcam.settings import Settings
from farmcam.store.cows import MAX_ID
from farmcam.store.database import Database, open_database


class Farm:
    """The database opens on first use, so that stations can be watched and paused while it is down."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self.home, self.settings, self.zone = home, settings, settings.zone
        self._database: Database | None = None
        self._opening = threading.Lock()

    @property
    def database(self) -> Database:
        with self._opening:
            if self._database is None:
                self._database = open_database(self.home)
            return self._database

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self.database.read()

    def health(self) -> Health:
        return read_health(self.home, self.settings)

    def today(self) -> date:
        return datetime.now(UTC).astimezone(self.zone).date()

    def warm_up(self) -> None:
        """Read the weeks of attendance that pages go back over, so that the first visitor need not wait."""
        with suppress(FarmcamError):  # The pages will say what is wrong.
            cow_days(self.database, self.settings, 0, self.today())

    def close(self) -> None:
        if self._database is not None:
            self._database.close()


async def farm_of(request: Request) -> Farm:
    farm: Farm = request.app.state.farm
    return farm


def client_of(request: Request) -> str:
    """The phone's address. A proxy on this PC is believed about it."""
    return request.client.host if request.client else "unknown"


TheFarm = Annotated[Farm, Depends(farm_of)]
PathId = Annotated[int, Path(ge=1, le=MAX_ID)]
