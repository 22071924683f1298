"""Gallery upkeep: a growing herd under changing light and dirt, with learning and without.

A tenth of the cows are never enrolled, and come every day: each is a standing chance to learn a wrong name.
One photo is enrolled and one crop seen each day, so that there is something for upkeep to gain or to spoil.
"""

from collections import Counter
from dataclasses import replace

from crop_farm import crop_farm, enrolment_visits, lane_visits, look, parser, share

from farmcam.herd.upkeep import tidy
from farmcam.sim.barn.habits import Routine
from farmcam.sim.herd import SimCow, make_herd

# About a heifer's rate: 6% taller, 9% longer and 12% wider in the barrel after 60 days.
GROWTH_A_DAY = 0.001
PERIODS = 6


def grown(cow: SimCow, day: int) -> SimCow:
    gain = GROWTH_A_DAY * day
    return replace(
        cow,
        height_m=cow.height_m * (1 + gain),
        length_m=cow.length_m * (1 + 1.5 * gain),
        girth=cow.girth * (1 + 2 * gain),
    )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--cows", type=int, default=50)
    options.add_argument("--days", type=int, default=60, help="with one milking each")
    options.add_argument("--photos", type=int, default=1, help="enrolled of each cow")
    options.set_defaults(crops=1)
    given = options.parse_args()
    herd = make_herd(given.seed, given.cows)
    enrolled = {cow.tag: cow for cow in herd[given.cows // 10 :]}
    photos = look(enrolment_visits(enrolled.values(), "right"), given.photos, given.processes)
    visits = [
        replace(visit, cow=grown(visit.cow, day))
        for day in range(1, given.days + 1)
        for visit in lane_visits(Routine(given.seed, herd), day, milkings=1)[0]
        if visit.view == "right"
    ]
    seen = look(visits, given.crops, given.processes)
    for keeps_up in (True, False):
        with crop_farm(keeps_up) as farm:
            farm.enrol(photos)
            for day in range(1, given.days + 1):
                farm.record(one for one in seen if one.visit.day == day)
                if keeps_up:
                    tidy(farm.database, farm.model, lookalikes=False)
            log, kept = farm.log(), farm.photos()
        print("With upkeep" if keeps_up else "With the first day's photos alone")
        length = max(1, given.days // PERIODS)
        for first in range(1, given.days + 1, length):
            period = [(visit.cow, tag) for visit, _, tag in log if first <= visit.day < first + length]
            due = [tag == cow.tag for cow, tag in period if cow.tag in enrolled and not cow.is_plain]
            names = [tag == cow.tag for cow, tag in period if tag]
            print(
                f"  days {first}-{first + length - 1}: patterned cows named {share(sum(due), len(due))}; "
                f"names right {share(sum(names), len(names))}"
            )
        learnt = [log[index] for _, _, index in kept if index is not None and log[index][2]]
        mistaken = sum(visit.cow.tag != tag for visit, _, tag in learnt)
        print(
            f"  at most {max(Counter(coat for coat, _, _ in kept).values())} photos a coat; tagged cows hold "
            f"{len(learnt)} learnt photos, {mistaken} of another cow"
        )


if __name__ == "__main__":
    main()
