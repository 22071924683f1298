from datetime import timedelta
from itertools import count

import cv2
import numpy as np
import pytest
import sqlalchemy as sa

from farmcam.store.schema import alerts, window_runs
from farmcam.store.watching import record_window_run
from farmcam.worker.process import drain
from tests.worker.painted import MORNING, logged, paint, queue, rail_pass

SMALL = (70, 42)
FAULTS = {
    "dark": lambda picture: picture // 12,
    "blurred": lambda picture: cv2.GaussianBlur(picture, (0, 0), 5),
    "covered": lambda picture: picture // 100 + 90,
    "frozen": lambda picture: paint((1, 100, 100, SMALL)),
    "moved": lambda picture: np.roll(picture, 50, axis=1),
}
_minutes = count()


def watch(database, models, run_id, spoilt=lambda picture: picture, captures=3):
    record_window_run(database, run_id, "fixed", MORNING)
    for _ in range(captures):
        pictures = [spoilt(paint((1, x, 100, SMALL))) for x in (90, 100, 110)]
        at = MORNING + timedelta(minutes=next(_minutes))
        queue(database.home, pictures, "fixed", window_run_id=run_id, started_at=at)
    drain(database, models)


def state(database):
    with database.read() as connection:
        raised = connection.execute(sa.select(alerts.c.resolved_at.is_(None))).scalars().all()
        return raised, dict(connection.execute(sa.select(window_runs.c.id, window_runs.c.unreliable)).all())


@pytest.mark.parametrize("fault", FAULTS)
def test_a_blind_camera_raises_one_alert_and_spoils_only_its_window(database, models, fault):
    watch(database, models, "before")
    watch(database, models, "blind", FAULTS[fault], captures=5)
    assert state(database) == ([True], {"before": None, "blind": fault})
    watch(database, models, "after")
    assert state(database) == ([False], {"before": None, "blind": fault, "after": None})


def test_one_bad_capture_is_no_fault(database, models):
    watch(database, models, "run", FAULTS["dark"], captures=1)
    watch(database, models, "run")
    assert state(database) == ([], {"run": None})


def test_a_cow_in_a_frozen_picture_is_not_seen_again_and_again(database, models):
    watch(database, models, "run", FAULTS["frozen"])
    assert len(logged(database)) == 1


def test_a_rail_camera_that_has_swung_round_has_moved(home, database, models):
    record_window_run(database, "run", "rail", MORNING)
    pictures, positions_m = rail_pass([1, 2, 3], step_m=0.4)
    for turns in (0, 2, 2, 2):
        turned = [np.ascontiguousarray(np.rot90(picture, turns)) for picture in pictures]
        queue(home, turned, "rail", positions_m=positions_m, window_run_id="run")
    drain(database, models)
    assert state(database) == ([True], {"run": "moved"})
