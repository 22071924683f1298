"""Naming on the simulator: five photos of each cow on one day, and her appearances on later days.

A tenth of those who appear are strangers, and plain coats come in the rail paper's share. For a large farm,
give `--lane 1500 --rail 1500`.
"""

from itertools import cycle, islice

from crop_farm import ENROLMENT_PHOTOS, Visit, enrolment_visits, look, parser, share

from farmcam.recognition.gallery import Gallery
from farmcam.sim.barn.chance import dice
from farmcam.sim.herd import make_herd


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--lane", type=int, default=150, help="cows enrolled by their right flank")
    options.add_argument("--rail", type=int, default=95, help="cows enrolled by their back")
    options.add_argument("--appearances", type=int, default=1000, help="at each station")
    options.add_argument(
        "--days", type=int, default=7, help="later days that the appearances are spread over"
    )
    given = options.parse_args()
    for station, view, size in (("Lane", "right", given.lane), ("Rail", "back", given.rail)):
        if not size:
            continue
        # No stranger comes twice, so that one unlucky coat does not decide the figure.
        herd = make_herd(given.seed, size + given.appearances // 10)
        enrolled, strangers = herd[:size], herd[size:]
        coming = [*strangers, *islice(cycle(enrolled), given.appearances - len(strangers))]
        draw = dice(given.seed, "days")
        moments_s = [draw.randint(1, given.days) * 86_400 + number % 86_400 for number in range(len(coming))]
        visits = [Visit(cow, view, at_s, at_s) for cow, at_s in zip(coming, moments_s, strict=True)]

        gallery = Gallery()
        for index, seen in enumerate(
            look(enrolment_visits(enrolled, view), ENROLMENT_PHOTOS, given.processes)
        ):
            gallery.add(index, [found.vector for found in seen.prints])
        names = []
        for seen in look(visits, given.crops, given.processes):
            match = gallery.match(seen.prints)
            names.append((seen.visit.cow, enrolled[match.coat_id] if match.sure else None))

        outsiders, known = names[: len(strangers)], names[len(strangers) :]
        print(f"{station}: {size} enrolled, {len(names):,} appearances")
        for label, is_plain in (("patterned", False), ("plain", True)):
            theirs = [(cow, name) for cow, name in known if cow.is_plain == is_plain]
            right, wrong = (
                sum(cow == name for cow, name in theirs),
                sum(name not in (cow, None) for cow, name in theirs),
            )
            print(f"  {label} cows named right: {share(right, len(theirs))}; wrongly: {wrong}")
        print(f"  strangers named: {share(sum(name is not None for _, name in outsiders), len(outsiders))}")
        given_names = [cow == name for cow, name in names if name]
        print(f"  of all names, right: {share(sum(given_names), len(given_names))}")


if __name__ == "__main__":
    main()
