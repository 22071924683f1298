import json
from datetime import UTC, date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from farmcam.cli.output import MEASURED_ROWS, print_json, print_rows


def test_json_takes_what_commands_hold(capsys):
    row = {
        "at": datetime(2026, 7, 1, 22, 30, tzinfo=UTC),
        "day": date(2026, 7, 2),
        "file": Path("koe\nü.jpg"),
        "box": np.array([1, 2]),
        "score": np.float32(0.5),
    }
    expected = {
        "at": "2026-07-02T00:30:00+02:00",
        "day": "2026-07-02",
        "file": "koe\nü.jpg",
        "box": [1, 2],
        "score": 0.5,
    }
    for file in ("koe\nü.jpg", "latin\udcfc.jpg"):
        print_json(row | {"file": Path(file)}, ZoneInfo("Europe/Amsterdam"))
        [line] = capsys.readouterr().out.splitlines()
        assert json.loads(line) == expected | {"file": file}


def test_a_table_lines_up_and_goes_on_past_the_rows_it_measured(capsys):
    print_rows(
        {"cow_id": number, "tag": None if number else "0412"} for number in range(2 * MEASURED_ROWS + 1)
    )
    lines = capsys.readouterr().out.splitlines()
    assert lines[:3] == ["COW ID  TAG", "     0  0412", "     1  -"]
    assert (len(lines), lines[-1]) == (2002, "  2000  -")
