"""A Modbus RTU input module: pymodbus's own server, joined to the host's terminal as by a cable."""

import asyncio
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from pymodbus.server import ModbusSerialServer
from pymodbus.simulator import DataType, SimData, SimDevice

from farmcam.sim.emulators.pty_device import PtyDevice, open_pty

_INPUTS = 16


class ModbusEmulator(PtyDevice):
    """`inputs` is asked for the levels at each request."""

    def __init__(self, port: Path, inputs: Callable[[], Sequence[bool]], address: int = 1) -> None:
        super().__init__(port)
        self._inputs = inputs
        self._address = address
        self._server_thread: threading.Thread | None = None

    def plug_in(self) -> None:
        self._cable, path = open_pty()
        is_up = threading.Event()
        self._server_thread = threading.Thread(
            target=asyncio.run, args=(self._run(path, is_up),), daemon=True
        )
        self._server_thread.start()
        if not is_up.wait(30):
            raise TimeoutError("the Modbus server did not start")
        super().plug_in()

    def unplug(self) -> None:
        super().unplug()
        if self._server_thread:
            self._loop.call_soon_threadsafe(self._finished.set)
            self._server_thread.join()
            self._server_thread = None
            os.close(self._cable)

    def _receive(self, data: bytes) -> None:
        with suppress(OSError):
            os.write(self._cable, data)

    def _pass_answer(self) -> None:
        with suppress(OSError):
            self.send(os.read(self._cable, 4096))

    async def _read_inputs(
        self, _code: int, _start: int, _at: int, _count: int, registers: list[int], _values: object
    ) -> None:
        registers[0] = sum(is_on << bit for bit, is_on in enumerate(self._inputs()))

    async def _run(self, path: str, is_up: threading.Event) -> None:
        self._loop, self._finished = asyncio.get_running_loop(), asyncio.Event()
        bits = [SimData(0, values=[False] * _INPUTS, datatype=DataType.BITS)]
        words = [SimData(0, datatype=DataType.REGISTERS)]
        device = SimDevice(self._address, (bits, bits, words, words), action=self._read_inputs)
        server = ModbusSerialServer(device, port=path, baudrate=9600, ignore_missing_devices=True)
        await server.serve_forever(background=True)
        self._loop.add_reader(self._cable, self._pass_answer)
        is_up.set()
        await self._finished.wait()
        self._loop.remove_reader(self._cable)
        await server.shutdown()
