"""Day one with no labels: how many unnamed cows a few simulated days leave in each view, and how pure."""

from collections import Counter, defaultdict

from crop_farm import crop_farm, lane_visits, look, parser, patterned_herd, rail_visits, share

from farmcam.herd.upkeep import tidy
from farmcam.sim.barn.habits import Routine


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--cows", type=int, default=150, help="all patterned")
    options.add_argument("--days", type=int, default=3)
    options.add_argument("--passes", type=int, default=2, help="of the rail, at each of two feeds a day")
    given = options.parse_args()
    routine = Routine(given.seed, patterned_herd(given.seed, given.cows))
    visits = [
        visit
        for day in range(given.days)
        for visit in (*lane_visits(routine, day)[0], *rail_visits(routine, day, given.passes))
    ]
    seen = look(visits, given.crops, given.processes)
    with crop_farm() as farm:
        for day in range(given.days):
            farm.record(one for one in seen if one.visit.day == day)
            print(f"After day {day + 1}: {tidy(farm.database, farm.model)}")
        log = farm.log()
    for view in ("back", "right", "left"):
        groups = defaultdict(Counter)
        for visit, cow_id, _ in log:
            if visit.view == view:
                groups[cow_id][visit.cow] += 1
        everyone = sum(groups.values(), Counter())
        groups.pop(None, None)
        grouped = sum(group.total() for group in groups.values())
        mains = [group.most_common(1)[0] for group in groups.values()]
        print(
            f"{view}: {len(groups)} unnamed cows, "
            f"for {len({cow for cow, _ in mains})} of the {len(everyone)} seen; "
            f"sightings grouped {share(grouped, everyone.total())}; "
            f"of those, with their group's main cow {share(sum(count for _, count in mains), grouped)}"
        )


if __name__ == "__main__":
    main()
