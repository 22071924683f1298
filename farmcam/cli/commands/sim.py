"""Rehearsing with no hardware."""

import os
import shlex
import signal
import sys
import threading
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from farmcam.cli.output import note
from farmcam.errors import FarmcamError

app = typer.Typer(name="sim", help="Rehearse with emulated devices.", no_args_is_help=True)


class HeadChoice(StrEnum):
    PELCO_D = "pelco-d"
    VISCA = "visca"


@app.command()
def serve(
    seed: Annotated[int, typer.Option(min=0, help="Chooses the herd.")] = 0,
    head: Annotated[HeadChoice, typer.Option(help="The pan-tilt head's protocol.")] = HeadChoice.PELCO_D,
    helios: Annotated[
        bool, typer.Option("--helios", help="Give the lane the GigE kit, in a network namespace of its own.")
    ] = False,
    seconds: Annotated[float | None, typer.Option(min=0, max=1e7, help="Default: until Ctrl-C.")] = None,
    _home: Annotated[Path | None, typer.Option("--home", hidden=True)] = None,  # Every command takes it.
) -> None:
    """Start an emulator for each device of both stations, and print the settings that reach them."""
    import tempfile

    from farmcam.sim.barn.barn import EndlessBarn
    from farmcam.sim.emulators import namespace
    from farmcam.sim.emulators.rig import EmulatedRig

    if helios and not namespace.is_ours():
        if reason := namespace.why_unavailable():
            raise FarmcamError(reason)
        command = namespace.isolated([sys.executable, *sys.orig_argv[1:]])
        os.execvp(command[0], command)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    with (
        tempfile.TemporaryDirectory(prefix="farmcam-sim-") as folder,
        EmulatedRig(Path(folder), EndlessBarn(seed=seed), head=head.value, helios=helios, origin_s=0) as rig,
    ):
        print(rig.settings(), flush=True)
        run = shlex.join([*(namespace.entering(os.getpid()) if helios else ()), "farmcam", "run", "--home"])
        note(f"Put these settings in the farmcam.toml of a new home, and run: {run} THAT_HOME")
        note("Serving. Ctrl-C stops the emulators.")
        stopping.wait(seconds)
