"""Beams on a Raspberry Pi's pins, this machine's or a remote one's."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import Any

import gpiozero

from farmcam.hardware.beams.wired import Sample, WiredBeams
from farmcam.hardware.contracts import DeviceBusy, DeviceError
from farmcam.hardware.settings import GpioBeamsSettings

# An edge wakes the sampler at once. The period only finds a lost edge, or a remote Pi that has gone.
_PERIOD_S = 0.1
_REMOTE_TIMEOUT_S = 2.0


class GpioBeams(WiredBeams):
    """`pin_factory` is gpiozero's. Without one it chooses, by GPIOZERO_PIN_FACTORY if that is set."""

    def __init__(self, settings: GpioBeamsSettings, pin_factory: Any = None) -> None:
        name = f"GPIO {' and '.join(map(str, settings.pins))}"
        super().__init__(f"{name} of {settings.host}" if settings.host else name, settings, _PERIOD_S)
        self._settings = settings
        self._pin_factory = pin_factory
        self._edge = threading.Event()

    def _rest(self) -> None:
        self._edge.wait(self._period_s)
        self._edge.clear()

    def _on_edge(self) -> None:
        self._edge.set()

    @contextmanager
    def _connected(self) -> Iterator[Sample]:
        with ExitStack() as held:
            factory = self._pin_factory
            if self._settings.host:
                factory = self._remote_factory()
                held.callback(factory.close)
            inputs = [held.enter_context(self._input(pin, factory)) for pin in self._settings.pins]
            if self._settings.host:
                held.callback(_hang_up, factory.connection)
            yield lambda: [each.is_active for each in inputs]

    def _input(self, pin: int, factory: Any) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", gpiozero.PinFactoryFallback)
                # No bounce_time: each pin library treats it differently, and some lose the last edge.
                device = gpiozero.DigitalInputDevice(pin, pull_up=self._settings.pull_up, pin_factory=factory)
        except gpiozero.BadPinFactory:
            raise DeviceError(
                f"{self._name}: this machine has no GPIO that gpiozero can use; on a Pi install farmcam[pi], "
                "and on a PC use the serial or modbus driver, or name a Pi in host"
            ) from None
        except gpiozero.GPIOPinInUse:
            raise DeviceBusy(f"{self._name}: pin {pin} is in use") from None
        device.when_activated = device.when_deactivated = self._on_edge
        return device

    def _remote_factory(self) -> Any:
        try:
            from gpiozero.pins.pigpio import PiGPIOFactory

            with redirect_stdout(None):  # pigpio prints a page of advice at each failure.
                factory = PiGPIOFactory(host=self._settings.host, port=self._settings.host_port)
        except ImportError:
            raise DeviceError(f"{self._name}: a remote Pi needs pigpio; install farmcam[pi]") from None
        except OSError:
            raise DeviceError(
                f"{self._name}: cannot reach pigpiod; start it there, open to this PC"
            ) from None
        factory.connection.sl.s.settimeout(_REMOTE_TIMEOUT_S)  # pigpio has no setting for this.
        return factory


def _hang_up(connection: Any) -> None:
    """Before the pins are closed: gpiozero fails half way if it tries to tidy up on a Pi that has gone."""
    for _ in range(2):  # The first try may fail to say goodbye, and the second then skips that.
        with suppress(OSError):
            connection.stop()
