import csv
import io
import json
from datetime import datetime, timedelta

import openpyxl
from prometheus_client.parser import text_string_to_metric_families

from farmcam.store.results import record_capture
from farmcam.web import downloads, selection
from tests.store.farm import capture, see, sighting
from tests.web.site import add


def follow(visitor, address):
    items = []
    while address:
        page = visitor.get(address).json()
        items, address = items + page["items"], page["next"]
    return items


def test_pages_of_sightings_miss_and_repeat_nothing_among_equal_times(database, herd, visitor):
    record_capture(database, capture(*(sighting(None, herd.at) for _ in range(7))))
    oldest_first = [item["id"] for item in follow(visitor, "/api/v1/sightings?limit=3&order=oldest")]
    assert sorted(oldest_first) == list(range(1, 21))
    assert [item["id"] for item in follow(visitor, "/api/v1/sightings?limit=4")] == oldest_first[::-1]


def test_one_cow_at_one_station_is_paged_across_long_gaps(database, herd, visitor):
    earlier = [see(database, herd.daisy.coat, herd.at - timedelta(days)) for days in (400, 90, 79, 21, 19)]
    for order, step in (("oldest", 1), ("newest", -1)):
        items = follow(visitor, f"/api/v1/sightings?cow=412&station=lane&limit=2&order={order}")
        assert [item["id"] for item in items] == [*earlier, *herd.daisy.seen][::step]


def test_the_api_agrees_with_the_command_line(home, herd, visitor, farmcam):
    printed = farmcam("sightings", "--cow", "412", "--json", "--home", home.root).stdout.splitlines()
    served = follow(visitor, "/api/v1/sightings?cow=412&limit=2&order=oldest")
    assert len(served) == 3
    for item, line in zip(served, map(json.loads, printed), strict=True):
        assert all(item[key] == line[key] for key in ("id", "cow_id", "tag", "station"))
        assert datetime.fromisoformat(item["started_at"]) == datetime.fromisoformat(line["started_at"])
        assert item["started_at"][-6:] == line["started_at"][-6:]


def test_filters(herd, visitor):
    for query, count in [
        ("station=rail", 3),
        ("unknown=true", 3),
        ("unknown=true&station=lane", 1),
        (f"cow_id={herd.stray.id}&since=1h", 3),
        ("cow=0412&station=rail", 0),
        ("until=1h", 0),
    ]:
        assert len(follow(visitor, f"/api/v1/sightings?{query}")) == count, query


def test_cows_and_status(herd, visitor):
    assert [cow["tag"] for cow in follow(visitor, "/api/v1/cows?limit=1")] == ["0412", "0777", None, None]
    assert follow(visitor, "/api/v1/cows?tag=412")[0]["last_sighting_id"] == herd.daisy.seen[-1]
    assert visitor.get(f"/api/v1/cows/{herd.steer.id}").json()["rail_position_m"] == 0.8
    status = visitor.get("/api/v1/status").json()
    assert (status["daemon_is_up"], status["cows"], status["unnamed_cows"]) == (False, 4, 2)
    assert [station["state"] for station in status["stations"]] == ["stopped", "stopped"]


def test_refusals_are_one_line_of_json(herd, visitor):
    for query, status in [("limit=1001", 422), ("since=soon", 400), ("cow=9", 404), ("station=x", 404)]:
        answer = visitor.get(f"/api/v1/sightings?{query}")
        assert answer.status_code == status and isinstance(answer.json()["detail"], str)
    assert visitor.delete("/api/v1/cows/1").status_code == 405


def test_openapi_describes_the_api_and_no_page(visitor):
    description = visitor.get("/api/openapi.json").json()
    assert {path.split("/")[1] for path in description["paths"]} == {"api", "download", "metrics"}
    assert all(call["get"]["security"] for call in description["paths"].values())
    assert visitor.get("/docs").status_code == 404


def test_metrics(database, herd, visitor):
    see(database, None, herd.at, station='old "lane"\n')
    families = text_string_to_metric_families(visitor.get("/metrics").text)
    samples = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert samples["farmcam_cows",] == 4 and samples["farmcam_daemon_up",] == 0
    assert samples["farmcam_station_state", "stopped", "rail"] == 1
    assert abs(samples["farmcam_last_sighting_timestamp_seconds", 'old "lane"\n'] - herd.at.timestamp()) < 1


def test_downloads_keep_tags_as_text(database, herd, visitor, monkeypatch):
    monkeypatch.setattr(selection, "ROWS_PER_FETCH", 4)
    for tag in ("840003123456789", "=1+1"):
        see(database, add(database, tag).coat, herd.at)
    for name, count in (("sightings", 15), ("herd", 6)):
        sheet = openpyxl.load_workbook(io.BytesIO(visitor.get(f"/download/{name}.xlsx").content)).active
        cells = next(column for column in sheet.columns if column[0].value == "tag")[1:]
        assert len(cells) == count
        assert {"0412", "840003123456789", "=1+1"} <= {cell.value for cell in cells if cell.data_type == "s"}
    for query, written in (("", '="0412"'), ("?plain=true", "0412")):
        rows = csv.DictReader(io.StringIO(visitor.get(f"/download/sightings.csv{query}").text))
        assert {written, "'=1+1"} <= {row["tag"] for row in rows}


def test_a_workbook_past_the_limit_is_refused(herd, visitor, monkeypatch):
    monkeypatch.setattr(downloads, "MOST_XLSX_ROWS", 3)
    assert "download CSV" in visitor.open("/download/sightings.xlsx").text
    assert visitor.get("/download/sightings.xlsx?station=rail").content.startswith(b"PK")
