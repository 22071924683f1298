"""`farmcam demo`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from farmcam.cli.options import HOME_VARIABLE, JsonOption, chosen_home
from farmcam.cli.output import note, print_json, print_rows
from farmcam.cli.progress import progress

app = typer.Typer()

# Not the usual default: a farm set up later must not start out with simulated cows in it.
DEMO_HOME = Path("~/farmcam-demo")
# Herds from here on trained the shipped models.
LAST_SEED = 999_999


@app.command()
def demo(
    home: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help=f"Where to make the farm. Default: ${HOME_VARIABLE}, else {DEMO_HOME}."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=LAST_SEED, help="Which herd.")] = 0,
    history_days: Annotated[
        int,
        typer.Option(min=0, max=365, help="Earlier days to add as ready rows, for the charts. Not scored."),
    ] = 0,
    as_json: JsonOption = False,
) -> None:
    """Play a simulated farm through the real stations, queue and worker, and mark the result."""
    from farmcam.demo.play import play
    from farmcam.demo.script import Script

    farm = chosen_home(home or (None if os.environ.get(HOME_VARIABLE) else DEMO_HOME))
    report = play(farm, Script(seed), history_days, progress)
    print_rows(report.rows, as_json=as_json)
    result = report.result
    if as_json:
        print_json(result)
    else:
        print(
            f"\nEnrolled, patterned cows: {result['named_right']} of {result['expected']} appearances named."
            f"\nWrong names: {result['named_wrong']} in {result['sightings']} sightings.",
            flush=True,
        )
    if not history_days:
        note("It holds today alone. For charts and habits, run it again with --history-days 14.")
    where = shlex.quote(str(farm.root))
    note(f"Browse the simulated farm:   farmcam web --home {where}")
    note(f"Or ask who was missed:       farmcam report --home {where}")
