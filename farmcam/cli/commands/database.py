"""Looking after the database itself."""

from typing import Annotated

import typer

from farmcam.cli.options import HomeOption, chosen_home
from farmcam.cli.output import cell, note
from farmcam.cli.progress import progress
from farmcam.errors import FarmcamError

app = typer.Typer(name="database", help="Check the database, or move it to PostgreSQL.", no_args_is_help=True)


@app.command()
def check(home: HomeOption = None) -> None:
    """Read every page, index and link of the SQLite database. The daemon can go on running."""
    from farmcam.store.copying import check_file
    from farmcam.store.database import open_database

    farm = chosen_home(home)
    with open_database(farm, create=False) as database:
        if not database.is_sqlite:
            raise FarmcamError(f"{database.name} answers; to check its files, run pg_amcheck on the server")
        check_file(farm.database_file, database.name)
    print(f"{cell(database.name)} is sound")


@app.command()
def copy(
    url: Annotated[
        str | None, typer.Argument(help="An empty PostgreSQL database. Default: the one in farmcam.toml.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Copy this home's SQLite farm into PostgreSQL, for several PCs to share. The file stays as it is."""
    from dataclasses import replace

    from farmcam.capture.locks import daemon_lock
    from farmcam.store.copying import copy_farm
    from farmcam.store.database import bring_up_to_date, connect
    from farmcam.store.location import locate

    farm = chosen_home(home)
    location = locate(farm)
    if not farm.database_file.exists():
        raise FarmcamError(f"{farm.database_file}: no such file, so there is nothing to copy")
    if not (url or location.url):
        raise FarmcamError("give the database's URL: postgresql://USER:PASSWORD@HOST/DATABASE")
    with (
        daemon_lock(farm),
        bring_up_to_date(connect(farm, replace(location, url=None))) as source,
        bring_up_to_date(connect(farm, replace(location, url=url or location.url))) as target,
    ):
        rows = copy_farm(source, target, lambda tables: progress(tables, "Copying"))
    print(f"Copied {rows:,} rows to {cell(target.name)}")
    if url and url != location.url:
        note(f'To use it, add url = "..." under [database] in {farm.settings_file}, and on each other PC.')
