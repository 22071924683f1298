from datetime import UTC, datetime, timedelta

import pytest

from farmcam.clock import doubt, doubt_between, trust
from farmcam.home import Home

THEN = datetime(2040, 6, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("trusted", "now", "is_doubted"),
    [
        (None, THEN, False),
        (None, datetime(2000, 1, 1, tzinfo=UTC), True),
        (THEN, THEN - timedelta(hours=13), False),
        (THEN, THEN + timedelta(days=90), False),
        (THEN, THEN - timedelta(days=30), True),
        (THEN, THEN + timedelta(days=3 * 365), True),
    ],
)
def test_a_dead_battery_and_a_jump_of_years_are_doubted(trusted, now, is_doubted):
    assert (doubt_between(trusted, now) is not None) == is_doubted


def test_a_person_can_settle_the_doubt(tmp_path, farmcam):
    home = Home(tmp_path)
    trust(home, THEN)
    assert "jumped from 2040-06-01" in doubt(home, THEN + timedelta(days=900))
    farmcam("clock", "accept", "--home", tmp_path)
    assert doubt(home, datetime.now(UTC)) is None
