"""The SQL views: the stable face of the tables. They are made again after each migration."""

import sqlalchemy as sa
from sqlalchemy import Boolean, Date, Double, Text, column

from farmcam.store.columns import Moment, RowId

cow_sightings = sa.table(
    "cow_sightings",
    column("id", RowId),
    column("cow_id", RowId),
    column("tag", Text),
    column("station", Text),
    column("started_at", Moment),
    column("ended_at", Moment),
    column("farm_day", Date),
    column("local_time", Text),
    column("view", Text),
    column("rail_position_m", Double),
    column("direction", Text),
    column("height_m", Double),
    column("length_m", Double),
    column("score", Double),
    column("decided_by", Text),
    column("guess_cow_id", RowId),
    column("dated", Boolean),
    column("clock_suspect", Boolean),
    column("photo", Text),
    column("coat_id", RowId),
    column("correction_id", RowId),
    column("capture_id", Text),
)

# Every cow, gone or not, with her last tag (null: unnamed) and her last pen.
herd = sa.table(
    "herd",
    column("cow_id", RowId),
    column("tag", Text),
    column("name", Text),
    column("pen", Text),
    column("born_on", Date),
    column("arrived_on", Date),
    column("left_on", Date),
    column("left_reason", Text),
)

_LOCAL_TIME = {
    "sqlite": "datetime(s.started_at, s.utc_offset_min || ' minutes')",
    "postgresql": "to_char(s.started_at AT TIME ZONE 'UTC' + s.utc_offset_min * interval '1 minute',"
    " 'YYYY-MM-DD HH24:MI:SS')",
}

_LAST_TAG = """(SELECT t.tag FROM tags t WHERE t.cow_id = {cow}
        ORDER BY t.electronic, t.until_day DESC NULLS FIRST, t.from_day DESC NULLS LAST, t.id DESC LIMIT 1)"""

_VIEWS = {
    # A day that none of her tags covers shows her last tag, so that a named cow never reads as unnamed.
    "cow_sightings": f"""
SELECT s.id, c.cow_id,
    coalesce(
        (SELECT t.tag FROM tags t WHERE t.cow_id = c.cow_id AND NOT t.electronic
            AND (t.from_day IS NULL OR t.from_day <= s.farm_day)
            AND (t.until_day IS NULL OR t.until_day >= s.farm_day)
        ORDER BY t.from_day DESC NULLS LAST, t.until_day DESC NULLS FIRST, t.id DESC LIMIT 1),
        {_LAST_TAG.format(cow="c.cow_id")}) AS tag,
    s.station, s.started_at, s.ended_at, s.farm_day, {{local_time}} AS local_time,
    s.view, s.rail_position_m, s.direction, s.height_m, s.length_m, s.score, s.decided_by,
    (SELECT g.cow_id FROM coats g WHERE g.id = s.guess_coat_id) AS guess_cow_id,
    s.dated, s.clock_suspect, s.photo, s.coat_id, s.correction_id, s.capture_id
FROM sightings s LEFT JOIN coats c ON c.id = s.coat_id""",
    "herd": f"""
SELECT c.id AS cow_id,
    {_LAST_TAG.format(cow="c.id")} AS tag,
    c.name,
    (SELECT p.pen FROM pen_stays p WHERE p.cow_id = c.id
        ORDER BY p.from_day DESC NULLS LAST, p.id DESC LIMIT 1) AS pen,
    c.born_on, c.arrived_on, c.left_on, c.left_reason
FROM cows c WHERE c.retired_at IS NULL""",
    "cow_corrections": """
SELECT k.id, k.made_at, k.kind, k.source, k.author, k.summary, k.cow_id, k.from_cow_id, u.made_at AS undone_at
FROM corrections k LEFT JOIN corrections u ON u.undoes_id = k.id
WHERE k.undoes_id IS NULL""",
    "camera_periods": """
SELECT station, node, CASE WHEN unreliable IS NULL THEN 'watching' ELSE 'unreliable' END AS state,
    started_at, ended_at, unreliable AS reason
FROM window_runs
UNION ALL
SELECT station, node, CASE WHEN blind THEN 'down' ELSE 'impaired' END,
    started_at, ended_at, cause || coalesce(': ' || detail, '')
FROM outages""",
}


def drop_views(connection: sa.Connection) -> None:
    for name in _VIEWS:
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")


def create_views(connection: sa.Connection) -> None:
    for name, query in _VIEWS.items():
        body = query.format(local_time=_LOCAL_TIME[connection.dialect.name])
        connection.exec_driver_sql(f"CREATE VIEW {name} AS{body}")
