"""`farmcam run` on real drivers alone, against the emulators. test_farm runs this in a network namespace."""

import tempfile
import time
from pathlib import Path

import cv2
import pytest

from farmcam.sim.barn.barn import StagedBarn
from farmcam.sim.barn.chance import dice
from farmcam.sim.barn.feeding import Feeding, Meal
from farmcam.sim.barn.lane import Drover
from farmcam.sim.emulators.rig import LANE_STATION, RAIL_STATION, EmulatedRig
from farmcam.sim.herd import make_herd
from farmcam.sim.rigs import render_crop
from farmcam.sim.scene import Conditions
from tests.daemon.rig import NO_PAGES, Daemon

SEED = 3
COWS = [cow for cow in make_herd(SEED, 12) if not cow.is_plain][:6]
FEEDING, WALKING = COWS[:3], COWS[3:5]


def enrol(farmcam, home, photos):
    """From photos of the day before."""
    for view, coat in (("back", "back"), ("side", "right")):
        for cow in COWS:
            (folder := photos / view / cow.tag).mkdir(parents=True)
            for number in range(4):
                crop = render_crop(cow, coat, Conditions.of_day(SEED, 0), number)
                cv2.imwrite(str(folder / f"{number}.jpg"), crop)
        farmcam("enrol", photos / view, "--view", view, "--crops", "--home", home)


def test_both_stations(farmcam, tmp_path):
    home = tmp_path / "home"
    enrol(farmcam, home, tmp_path / "photos")
    barn = StagedBarn(
        seed=SEED,
        day=1,
        walks=Drover(dice(SEED)).send(WALKING[0]).send(WALKING[1]).lane(),
        meals=Feeding([Meal(cow, place, -60, 1e6) for place, cow in enumerate(FEEDING)], len(FEEDING)),
    )
    with (
        tempfile.TemporaryDirectory() as ports,
        EmulatedRig(Path(ports), barn, rail_length_m=barn.meals.length_m, helios=True) as rig,
        Daemon(home, NO_PAGES + rig.settings(rail_speed_m_s=0.6, every_nth_frame=2)) as daemon,
    ):

        def seen(station, columns):
            return daemon.query(
                f"SELECT {columns} FROM cow_sightings WHERE station = ? ORDER BY started_at", station
            )

        assert "sim" not in {line.split('"')[1] for line in rig.settings().splitlines() if "driver" in line}
        daemon.wait(lambda: daemon.is_capturing(LANE_STATION), "the lane")
        daemon.wait(lambda: len(seen(RAIL_STATION, "tag")) >= len(FEEDING), "a pass of the rail")
        assert rig.head.angles == (0, 90)
        places_m = dict(seen(RAIL_STATION, "tag, rail_position_m"))
        assert places_m == pytest.approx({meal.cow.tag: meal.x_m for meal in barn.meals.meals}, abs=0.3)

        # The cows come while the other station has lost its camera.
        rig.rail_camera.unplug()
        daemon.wait(lambda: "camera" in daemon.faults(RAIL_STATION) and not rig.rail.is_moving, "the fault")
        rig.start(time.time())
        daemon.wait(lambda: len(seen(LANE_STATION, "tag")) >= len(WALKING), "the passages")
        rig.rail_camera.plug_in()
        daemon.wait(lambda: rig.rail.is_moving, "the rail to recover")
        daemon.stop()
        assert not rig.rail.is_moving

    assert seen(LANE_STATION, "tag") == [(cow.tag,) for cow in WALKING]
    heights_m = [height_m for (height_m,) in seen(LANE_STATION, "height_m")]
    assert heights_m == pytest.approx([cow.height_m for cow in WALKING], abs=0.03)
    assert [cause for cause, _ in daemon.outages(RAIL_STATION)] == ["camera"]
    assert "camera" not in dict(daemon.outages(LANE_STATION))
