"""Kills stations, worker and supervisor at seeded random moments, and fails on anything lost or doubled."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.daemon.crashes import crash_repeatedly

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally = crash_repeatedly(Path(folder) / "home", arguments.kills, arguments.seed)
    print(", ".join(f"{name} {count}" for name, count in tally.items()))
    print("every spooled frame was processed, no sighting is doubled, and the database checks clean")
