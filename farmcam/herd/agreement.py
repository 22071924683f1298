"""How often the camera named the cow that the parlour's RFID reader read."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from farmcam.store.schema import rfid_reads


@dataclass(frozen=True)
class Agreement:
    """One tag's reads. Of those clearly `paired` with a passage, the camera named her, another, or nobody."""

    tag: str
    cow_id: int | None
    reads: int
    paired: int
    agreed: int
    disagreed: int

    @property
    def unnamed(self) -> int:
        return self.paired - self.agreed - self.disagreed

    @property
    def share(self) -> float | None:
        """Of the names that the camera gave; None if it gave none."""
        named = self.agreed + self.disagreed
        return self.agreed / named if named else None


def agreements(
    connection: sa.Connection,
    *,
    cow_id: int | None = None,
    station: str | None = None,
    between: tuple[datetime, datetime] | None = None,
) -> list[Agreement]:
    """Over the logs that have been linked, by tag."""
    read = rfid_reads.c
    query = sa.select(
        read.tag,
        read.cow_id,
        sa.func.count(),
        sa.func.count(sa.case((read.sighting_id.is_not(None) | read.agreed.is_not(None), 1))),
        sa.func.count(sa.case((read.agreed, 1))),
        sa.func.count(sa.case((~read.agreed, 1))),
    )
    if cow_id is not None:
        query = query.where(read.cow_id == cow_id)
    if station is not None:
        query = query.where(read.station == station)
    if between is not None:
        query = query.where(read.read_at.between(*between))
    rows = connection.execute(query.group_by(read.tag, read.cow_id).order_by(read.tag, read.cow_id))
    return [Agreement(*row) for row in rows]
