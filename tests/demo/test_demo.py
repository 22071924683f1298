import json
import os
import sqlite3
from contextlib import closing


def test_the_demo_names_nine_in_ten_and_nobody_wrongly_without_torch(farmcam, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('the demo must not need torch')")
    home, environment = tmp_path / "farm", os.environ | {"PYTHONPATH": str(tmp_path)}
    run = farmcam("demo", "--json", "--history-days", 1, "--home", home, env=environment)
    *rows, result = map(json.loads, run.stdout.splitlines())
    assert result["expected"] >= 40
    assert result["named_right"] >= 0.9 * result["expected"], rows
    assert result["named_wrong"] == 0, rows
    assert len(rows) == 6 and all(row["appearances"] for row in rows)
    assert f"farmcam web --home {home}" in run.stderr

    with closing(sqlite3.connect(home / "farmcam.db")) as database:
        recognised = database.execute(
            "SELECT station, tag, cow_id FROM cow_sightings WHERE photo NOT NULL"
        ).fetchall()
        [(days,)] = database.execute("SELECT count(DISTINCT farm_day) FROM window_runs")
    assert len(recognised) == result["sightings"] and days >= 2
    assert {station for station, tag, _ in recognised if tag} == {"feed-rail", "parlour-lane"}
    assert any(cow_id and not tag for _, tag, cow_id in recognised)
