"""Copies of the farm: backups, restoring one, and snapshots for analysis."""

from pathlib import Path
from typing import Annotated

import typer

from farmcam.cli.options import HomeOption, JsonOption, chosen_home
from farmcam.cli.output import cell, note, print_json
from farmcam.errors import FarmcamError

app = typer.Typer()


@app.command()
def backup(
    folder: Annotated[
        Path | None, typer.Argument(help="Put it here, and remove no older one. Default: the nightly folder.")
    ] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Make and verify a backup of the herd, gallery, history, settings, calibration and models."""
    from dataclasses import asdict

    from farmcam.settings import load_settings
    from farmcam.store.backup import back_up, write_backup
    from farmcam.store.database import open_database

    farm = chosen_home(home)
    with open_database(farm, create=False) as database:
        made = write_backup(database, folder) if folder else back_up(database, load_settings(farm).backup)
    if as_json:
        print_json(asdict(made), database.zone)
    else:
        print(f"Backed up and verified: {cell(made.file)} ({made.size_bytes / 1e6:,.2f} MB)", flush=True)
    if made.left_out:
        note(f"Left out, as this user may not read them: {', '.join(made.left_out)}")
    if made.local:
        note("It is on the farm's own disk: copy it, or set [backup] folder to a second disk or share.")


@app.command()
def restore(
    source: Annotated[
        Path, typer.Argument(help="A backup file, or a folder of them to take the newest from.")
    ],
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Bring a backup back, onto a new PC or over this farm. What it replaces is kept."""
    from dataclasses import asdict

    from farmcam.capture.locks import daemon_lock
    from farmcam.store.backup import ELSEWHERE, opened
    from farmcam.store.location import locate
    from farmcam.store.restore import newest_backup, restore

    farm = chosen_home(home)
    file = newest_backup(source) if source.is_dir() else source.resolve(strict=True)
    with opened(file), daemon_lock(farm):  # In this order, so that a wrong file makes no home.
        restored = restore(farm, file)
    location = locate(farm)
    if as_json:
        print_json(asdict(restored), location.zone)
    else:
        print(f"Restored the farm as it was at {cell(restored.made_at, location.zone)}, from {cell(file)}")
    if restored.replaced:
        note(f"What it replaced is in {restored.replaced}")
    for path in restored.elsewhere:
        if not path.exists():
            note(f"The settings name {path}: copy it there from {farm.root / ELSEWHERE}{path}")
    if location.url:
        note("The PostgreSQL database is untouched. If it was lost, fill it with `farmcam database copy`.")


@app.command()
def snapshot(
    file: Annotated[Path, typer.Argument(help="The SQLite file to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    home: HomeOption = None,
) -> None:
    """Write the database as of this instant to one SQLite file, for analysis anywhere."""
    from farmcam.store.copying import write_snapshot
    from farmcam.store.database import open_database
    from farmcam.store.outputs import appearing

    farm = chosen_home(home)
    if str(file.resolve()).removesuffix("-wal").removesuffix("-shm") == str(farm.database_file.resolve()):
        raise FarmcamError(f"{file} is the farm's own database; choose another name")
    if file.is_dir():
        raise FarmcamError(f"{file} is a folder; name a file, such as {file / 'farm.db'}")
    if file.exists() and not force:
        raise FarmcamError(f"{file} exists; pass --force to replace it")
    with open_database(farm, create=False) as database, appearing(file) as partial:
        write_snapshot(database, partial)
    note(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB)")
