"""From who is where to what the renderer draws: places, headings and poses."""

from math import sin

from farmcam.sim.barn.chance import dice
from farmcam.sim.barn.feeding import Meal
from farmcam.sim.barn.lane import Intruder, Walk
from farmcam.sim.herd import make_cow
from farmcam.sim.scene import Bird, Person, Placement, Pose, Thing

STRIDE_M = 1.4
# The renderer places a cow by her torso, whose middle is this share of her length behind her own.
_TORSO_BEHIND = 0.15
# Far enough from the fence to be out of the rail camera's sight.
_BACKED_OFF_M = 3.4
# A feeding cow holds each pose this long.
_POSE_S = 5.0
# Cows in the pen belong to no milking herd: their indices lie past any herd's end.
_FIRST_PEN_COW = 200_000


def in_lane(walk: Walk, at_s: float) -> Thing:
    x_m = walk.x_at(at_s)
    heading_deg = 0 if walk.direction > 0 else 180
    draw = dice("gait", walk.times_s[0], walk.xs_m[0])
    phase = (draw.random() + walk.direction * x_m / STRIDE_M) % 1
    if walk.who is Intruder.PERSON:
        return Person(x_m, walk.y_m, heading_deg, phase)
    if isinstance(walk.who, Intruder):
        return Bird(x_m, walk.y_m, draw.uniform(0.8, 1.2), heading_deg)
    head_down = draw.uniform(0.1, 0.45) + 0.05 * sin(2 * at_s)
    pose = Pose(phase, float(walk.is_moving(at_s)), head_down, draw.gauss(0, 0.15), draw.gauss(0, 0.08))
    torso_m = x_m - walk.direction * _TORSO_BEHIND * walk.length_m
    return Placement(walk.who, torso_m, walk.y_m, heading_deg + draw.gauss(0, 2), pose)


def at_fence(meal: Meal, at_s: float) -> Placement:
    stance = dice("stance", meal.cow.tag, meal.started_s)
    moment = dice("moment", meal.cow.tag, at_s // _POSE_S)
    pose = Pose(stance.random(), 0, moment.uniform(0.4, 0.9), moment.gauss(0, 0.2), stance.gauss(0, 0.15))
    y_m = stance.gauss(0, 0.06) - _BACKED_OFF_M * (1 - meal.settled(at_s))
    return Placement(meal.cow, meal.x_m + stance.uniform(-0.04, 0.04), y_m, stance.gauss(90, 3), pose)


def in_pen(seed: int, spell: int, most: int) -> list[Placement]:
    """Up to `most` cows who stand about behind the lane for one `spell`."""
    draw = dice(seed, "pen", spell)
    return [
        Placement(
            make_cow(seed, _FIRST_PEN_COW + draw.randrange(100) * most + row),
            draw.uniform(-2.5, 2.5),
            2.6 + 1.1 * row,
            draw.choice((0, 180)) + draw.gauss(0, 15),
            Pose(head_down=draw.random()),
        )
        for row in range(draw.randint(0, most))
    ]
