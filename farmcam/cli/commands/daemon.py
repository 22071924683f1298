"""Setting up a home, and running the daemon on it."""

from typing import Annotated

import typer

from farmcam.cli.options import HomeOption, JsonOption, chosen_home
from farmcam.cli.output import note, print_json, print_rows

app = typer.Typer()


@app.command()
def init(
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Such as Europe/Amsterdam. Default: this PC's.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Create a home with a commented farmcam.toml and no station switched on."""
    from farmcam.daemon.new_home import create_home
    from farmcam.store.database import open_database

    farm = chosen_home(home)
    is_new = create_home(farm, timezone)
    open_database(farm).close()
    if is_new:
        note(f"Created {farm.settings_file}. Switch on a station there, then run `farmcam doctor`.")
    else:
        note(f"{farm.settings_file} is already there, and was left as it is.")


@app.command()
def run(home: HomeOption = None) -> None:
    """Run the daemon: stations, recognition, pages and housekeeping."""
    from farmcam.daemon.main import supervising

    with supervising(chosen_home(home)) as supervisor:
        supervisor.run()


@app.command()
def settings(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Check farmcam.toml, and show every value in force."""
    from farmcam.settings import load_settings
    from farmcam.settings.listing import values_in_force

    values = values_in_force(load_settings(chosen_home(home)))
    if as_json:
        print_json(values)
    else:
        print_rows({"key": key, "value": value} for key, value in values.items())
