"""The examples in docs/queries.md, run as they are written."""

import re
from datetime import timedelta
from pathlib import Path

import pytest

from farmcam.store.corrections import Author, name_cow, name_sighting
from farmcam.store.cows import add_tag
from farmcam.store.watching import record_outage, record_window_run
from tests.store.farm import MORNING, enrol, see

PAGE = (Path(__file__).parents[2] / "docs" / "queries.md").read_text()
HOUR, DAY = timedelta(hours=1), timedelta(1)


@pytest.fixture
def farm(database):
    retagged, coat = enrol(database, "0412")
    unnamed, other = enrol(database, None)
    for hours in (0, 16.5, 17.5):  # 07:00, 23:30 and 00:30 on the farm
        see(database, coat, MORNING + hours * HOUR)
    see(database, other)
    mistaken = see(database, coat, MORNING + HOUR)
    with database.write() as connection:
        add_tag(connection, retagged, "0500", MORNING.date() + DAY)
        name_cow(database, connection, unnamed, "0413", Author(name="web"))
        name_sighting(database, connection, mistaken, "0413", Author(name="cli"))
    record_window_run(database, "a", "lane", MORNING, MORNING + HOUR)
    record_window_run(database, "b", "lane", MORNING + 5 * HOUR, unreliable="dark")
    record_outage(database, "c", "lane", MORNING + HOUR / 2, MORNING + 2 * HOUR, cause="camera")
    record_outage(database, "d", "lane", MORNING + 6 * HOUR, cause="depth", blind=False)
    return database


def test_the_sql_recipes(farm):
    with farm.read() as connection:
        day, tags, naming, watching = (
            connection.exec_driver_sql(recipe).all() for recipe in re.findall(r"```sql\n(.*?)```", PAGE, re.S)
        )
    assert [(row.tag, row.sightings, row.last) for row in day] == [
        ("0412", 2, "2026-03-02 23:30:00"),
        ("0413", 2, "2026-03-02 08:00:00"),
    ]
    assert [(row.tag_then, row.tag_now, row.sightings) for row in tags] == [
        ("0412", "0500", 2),
        ("0500", "0500", 1),
    ]
    assert naming == [(4, "model", None, "0413", "web"), (5, "person", "cli", "0500", "web")]
    assert [(row.state, row.outages) for row in watching] == [("watching", 1), ("unreliable", 0)]


def test_the_python_example(farm, capsys):
    [example] = re.findall(r"```python\n(.*?)```", PAGE, re.S)
    exec(example.replace("/var/lib/farmcam", str(farm.home.root)))
    assert capsys.readouterr().out.startswith(f"2026-03-02 07:00:00+01:00 lane {farm.home.photos}")
