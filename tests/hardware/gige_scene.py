"""A still lane for the fake cameras, whose processes import it."""

from functools import cache

from farmcam.sim.barn.barn import EndlessBarn
from farmcam.sim.emulators.gige import abcy16, bayer_rg8

BARN = EndlessBarn(width_px=160)


@cache
def picture():
    passage = BARN.passages(0, 60)[0]
    return BARN.lane_picture((passage.started_s + passage.ended_s) / 2)


def depth_payload():
    return abcy16(picture().depth_mm, BARN.calibration.depth)


def colour_payload():
    return bayer_rg8(picture().bgr)
