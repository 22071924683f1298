"""The cows that the cameras cannot tell apart, as the gallery stands now."""

from typing import Any

import sqlalchemy as sa

from farmcam.herd import coat_records as records
from farmcam.store.database import Database
from farmcam.store.schema import coats
from farmcam.store.views import herd

COLUMNS = ("view", "reason", "cow_id", "tag", "other_cow_id", "other_tag", "score")


def find_lookalikes(database: Database, model: str) -> list[dict[str, Any]]:
    """A row for each like pair, most alike first, then one for each plain coat. The keys are `COLUMNS`."""
    with database.read() as connection:
        galleries, _ = records.galleries(connection, model, database.farm_day())
        here = connection.execute(
            sa.select(coats.c.id, coats.c.view, coats.c.plain, herd.c.cow_id, herd.c.tag)
            .join(herd, herd.c.cow_id == coats.c.cow_id)
            .where(coats.c.retired_at.is_(None))
            .where(sa.func.coalesce(herd.c.left_on, database.farm_day()) >= database.farm_day())
            .order_by(coats.c.view, herd.c.tag)
        ).all()
    by_id = {coat.id: coat for coat in here}
    pairs = sorted(
        (pair for gallery in galleries.values() for pair in gallery.lookalikes()), key=lambda p: -p[2]
    )
    rows: list[tuple[Any, ...]] = [
        (one.view, "alike", one.cow_id, one.tag, other.cow_id, other.tag, round(score, 3))
        for coat_id, other_id, score in pairs
        if (one := by_id.get(coat_id)) and (other := by_id.get(other_id))
    ]
    rows += [(coat.view, "plain", coat.cow_id, coat.tag, None, None, None) for coat in here if coat.plain]
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]
