"""What every kind of station does when something fails: say so, let go, wait, and try again."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from farmcam.capture.backoff import Backoff
from farmcam.capture.devices import DeviceFault, blame
from farmcam.capture.notes import Cause
from farmcam.capture.pause import pause
from farmcam.capture.shift import Shift
from farmcam.hardware.contracts import Device
from farmcam.hardware.errors import EndOfFootage, SafetyStop


class StationRun(ABC):
    def __init__(self, shift: Shift) -> None:
        self.shift = shift

    @abstractmethod
    def watch(self) -> None:
        """Open the devices and capture until the shift is over. Leave nothing open or moving."""

    def run(self) -> None:
        """Watch until the shift is over, through any number of faults."""
        shift, backoff = self.shift, Backoff()
        while not shift.is_over:
            began_s = shift.clock.monotonic()
            try:
                self.watch()
                return
            except EndOfFootage:
                shift.rest(math.inf)
            except SafetyStop as stop:
                pause_for_safety(shift, stop)
                return
            except DeviceFault as fault:
                shift.failed(fault.cause, str(fault))
            except OSError as error:
                shift.failed("disk", f"cannot write to {shift.home.queue}: {error.strerror}")
            shift.rest(backoff.after_failure(shift.clock.monotonic() - began_s))

    @contextmanager
    def using(self, cause: Cause, device: Device | None) -> Iterator[None]:
        if device is None:
            yield
            return
        self.shift.beat()
        with blame(cause):
            device.open()
        try:
            self.shift.beat()
            yield
        finally:
            self.shift.beat()
            device.close()


def pause_for_safety(shift: Shift, stop: SafetyStop) -> None:
    reason = f"{stop}; once it is safe, run `farmcam resume {shift.name}`"
    # The supervisor hears first: it holds the station even if the disk refuses the pause.
    shift.failed("paused", reason)
    pause(shift.home, shift.name, reason, for_safety=True)
