"""How contestants take turns: each is a process that times one round of its work whenever it is asked."""

import json
import os
import resource
import statistics
import subprocess
import sys
import time

# Libraries print to stdout, so answers are marked.
_MARK = "turn: "
_QUIET = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "OPENVINO_TELEMETRY_OPTOUT": "1"}
# The last contestant's threads spin for a while after its turn.
_SETTLE_S = 0.25
_LEAST_TURN_MS = 700


def answer(figures):
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"\n{_MARK}{json.dumps(figures | {'peak_mb': peak_mb})}", flush=True)


def time_ms(work, count):
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started) / count


def take_turns(work, count):
    """The contestant's side. `work` does `count` items; its first round only warms it up."""
    work()
    answer({})
    for _ in sys.stdin:
        time.sleep(_SETTLE_S)
        times_ms = []
        while count * sum(times_ms) < _LEAST_TURN_MS:
            times_ms.append(time_ms(work, count))
        answer({"ms": statistics.mean(times_ms)})


class Contestant:
    """The referee's side. `first` is the process's first answer."""

    def __init__(self, *command):
        self._process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | _QUIET | {"ORT_DISABLE_TELEMETRY": "1"},
        )
        self.times_ms = []
        self.first = self._answer()

    def _answer(self):
        for line in self._process.stdout:
            if line.startswith(_MARK):
                figures = json.loads(line.removeprefix(_MARK))
                self.peak_mb = figures["peak_mb"]
                return figures
        raise SystemExit(f"{' '.join(self._process.args)} failed")

    def turn(self):
        print(file=self._process.stdin, flush=True)
        self.times_ms.append(self._answer()["ms"])

    def close(self):
        self._process.communicate()

    @property
    def ms(self):
        return statistics.median(self.times_ms)

    def __str__(self):
        spread = f"({min(self.times_ms):.1f} to {max(self.times_ms):.1f})"
        return f"{self.ms:6.1f} ms {spread:16} {self.peak_mb:5.0f} MB"
