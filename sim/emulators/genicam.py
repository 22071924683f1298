"""The GenICam description of the emulated cameras. The node names are from LUCID's documents, untried."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field

from farmcam.hardware.helios_pixels import ABCY16

# Registers that Aravis's fake camera acts on.
WIDTH, HEIGHT, ACQUISITION, PIXEL_FORMAT, ACQUISITION_MODE = 0x100, 0x104, 0x124, 0x128, 0x12C
TRIGGER_MODE, TRIGGER_SOURCE, TRIGGER_SOFTWARE = 0x300, 0x304, 0x30C
_FIRST_FREE = 0x400

BAYER_RG8, _MONO8 = 0x01080009, 0x01080001
SCALE_MM = 0.25
OFFSETS_MM = (-8192.0, -8192.0, 0.0)
_MODES = (
    "Distance1250mmSingleFreq",
    "Distance3000mmSingleFreq",
    "Distance4000mmSingleFreq",
    "Distance5000mmMultiFreq",
    "Distance6000mmSingleFreq",
    "Distance8300mmMultiFreq",
)


def _tags(**children: object) -> str:
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in children.items())


@dataclass
class Description:
    """The nodes, and what the registers hold at power-up."""

    nodes: list[str] = field(default_factory=list)
    registers: dict[int, int] = field(default_factory=dict)
    _free: int = _FIRST_FREE

    def xml(self) -> str:
        return (
            '<?xml version="1.0" encoding="utf-8"?><RegisterDescription ModelName="Emulator" '
            'VendorName="farmcam" SchemaMajorVersion="1" SchemaMinorVersion="1" SchemaSubMinorVersion="0">'
            f'<Category Name="Root"/><Port Name="Device"/>{"".join(self.nodes)}</RegisterDescription>'
        )

    def add(self, kind: str, name: str, body: str) -> None:
        self.nodes.append(f'<{kind} Name="{name}">{body}</{kind}>')

    def in_register(self, kind: str, name: str, body: str = "", address: int | None = None) -> None:
        register = _register(self._allot(1) if address is None else address) + _tags(Sign="Unsigned")
        self.add("IntReg", f"{name}Register", register)
        self.add(kind, name, _tags(pValue=f"{name}Register") + body)

    def choice(
        self, name: str, values: Mapping[str, int] | tuple[str, ...], address: int | None = None
    ) -> None:
        numbered = values if isinstance(values, Mapping) else {key: at for at, key in enumerate(values)}
        entries = (f'<EnumEntry Name="{key}">{_tags(Value=at)}</EnumEntry>' for key, at in numbered.items())
        self.in_register("Enumeration", name, "".join(entries), address)

    def floats(self, name: str, values: tuple[float, ...], selector: str | None = None) -> None:
        address = self._allot(len(values))
        index = f'<pIndex Offset="4">{selector}Register</pIndex>' if selector else ""
        self.add("FloatReg", name, _register(address) + index)
        for place, value in enumerate(values):
            self.registers[address + 4 * place] = int.from_bytes(struct.pack(">f", value))

    def _allot(self, count: int) -> int:
        self._free += 4 * count
        return self._free - 4 * count


def _register(address: int) -> str:
    return _tags(
        Address=hex(address),
        Length=4,
        AccessMode="RW",
        pPort="Device",
        Cachable="NoCache",
        Endianess="BigEndian",
    )


def _any_camera(size: tuple[int, int], formats: Mapping[str, int]) -> Description:
    """It starts in Mono8, free-running, so a driver that leaves out a setting gets wrong frames."""
    camera = Description(registers={WIDTH: size[0], HEIGHT: size[1], PIXEL_FORMAT: _MONO8})
    for name, address in (("DeviceVendorName", 0x48), ("DeviceModelName", 0x68)):
        camera.add("StringReg", name, _tags(Address=hex(address), Length=32, AccessMode="RO", pPort="Device"))
    camera.in_register("Integer", "Width", address=WIDTH)
    camera.in_register("Integer", "Height", address=HEIGHT)
    camera.choice("PixelFormat", {"Mono8": _MONO8, **formats}, PIXEL_FORMAT)
    camera.choice("AcquisitionMode", {"Continuous": 1}, ACQUISITION_MODE)
    camera.choice("TriggerSelector", ("FrameStart",))
    camera.choice("TriggerMode", ("Off", "On"), TRIGGER_MODE)
    camera.choice("TriggerSource", ("Line0", "Software"), TRIGGER_SOURCE)
    camera.in_register("Command", "TriggerSoftware", _tags(CommandValue=1), TRIGGER_SOFTWARE)
    camera.in_register("Boolean", "TriggerArmed", _tags(OnValue=0, OffValue=1), TRIGGER_SOFTWARE)
    camera.in_register("Command", "AcquisitionStart", _tags(CommandValue=1), ACQUISITION)
    camera.in_register("Command", "AcquisitionStop", _tags(CommandValue=0), ACQUISITION)
    variables = {"W": "Width", "H": "Height", "F": "PixelFormat"}
    camera.add(
        "IntSwissKnife",
        "PayloadSize",
        "".join(f'<pVariable Name="{short}">{name}Register</pVariable>' for short, name in variables.items())
        + _tags(Formula="W * H * ((F &gt;&gt; 16) &amp; 0xFF) / 8"),
    )
    return camera


def helios(size: tuple[int, int]) -> Description:
    camera = _any_camera(size, {"Coord3D_ABCY16": ABCY16})
    camera.choice("Scan3dOperatingMode", _MODES)
    camera.choice("ExposureTimeSelector", ("Exp62_5Us", "Exp250Us", "Exp1000Us"))
    camera.choice("Scan3dCoordinateSelector", ("CoordinateA", "CoordinateB", "CoordinateC"))
    camera.floats("Scan3dCoordinateScale", (SCALE_MM,) * 3, "Scan3dCoordinateSelector")
    camera.floats("Scan3dCoordinateOffset", OFFSETS_MM, "Scan3dCoordinateSelector")
    camera.in_register("Integer", "Scan3dImageAccumulation")
    camera.in_register("Boolean", "Scan3dConfidenceThresholdEnable", _tags(OnValue=1, OffValue=0))
    return camera


def triton(size: tuple[int, int]) -> Description:
    camera = _any_camera(size, {"BayerRG8": BAYER_RG8})
    camera.choice("ExposureAuto", ("Continuous", "Off"))
    camera.choice("GainAuto", ("Off", "Continuous"))
    camera.floats("ExposureTime", (20_000,))
    return camera
