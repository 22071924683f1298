"""Naming without a person: `farmcam herd link` after a few simulated milkings with no labels."""

import subprocess
import sys
import time
from collections import Counter, defaultdict
from datetime import UTC

from crop_farm import FIRST_DAY, crop_farm, lane_visits, look, parser, share

from farmcam.sim.barn import rfid
from farmcam.sim.barn.habits import Routine
from farmcam.sim.herd import make_herd


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--cows", type=int, default=150, help="plain ones included")
    options.add_argument("--milkings", type=int, default=3, choices=(1, 2, 3))
    options.add_argument("--offset", type=float, default=90, help="of the reader's clock, in seconds")
    options.add_argument("--missed", type=float, default=0.05, help="the share of cows not read")
    given = options.parse_args()
    herd = make_herd(given.seed, given.cows)
    visits, passages = lane_visits(Routine(given.seed, herd), 0, given.milkings)
    reads = rfid.reads(given.seed, passages, rfid.Reader(given.offset, missed=given.missed))
    with crop_farm() as farm:
        farm.record(look(visits, given.crops, given.processes))
        log = farm.database.home.root / "parlour.csv"
        rfid.write_log(log, [(FIRST_DAY.timestamp() + at_s, tag) for at_s, tag in reads], UTC)
        began_s = time.monotonic()
        command = [sys.executable, "-m", "farmcam", "herd", "link", log, "--home", log.parent]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        print(f"The command took {time.monotonic() - began_s:.1f} s.")
        named = [(visit.cow, tag) for visit, _, tag in farm.log() if tag is not None]
    by_tag = defaultdict(Counter)
    for cow, tag in named:
        by_tag[tag][cow] += 1
    mains = {tag: cows.most_common(1)[0][0] for tag, cows in by_tag.items()}
    right = {cow for tag, cow in mains.items() if cow.tag == tag}
    for label, is_plain in (("Patterned", False), ("Plain", True)):
        cows = {cow for cow in herd if cow.is_plain == is_plain}
        print(f"{label} cows named: {share(len(cows & right), len(cows))}")
    print(f"Cows named wrongly: {len(mains) - len(right)}")
    print(f"Sightings under a wrong tag: {share(sum(cow.tag != tag for cow, tag in named), len(named))}")


if __name__ == "__main__":
    main()
