"""Photos and videos given by hand: enrol, identify and replay."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from farmcam.cli.options import HomeOption, JsonOption, ViewChoice, ViewOption, chosen_home
from farmcam.cli.output import note, print_json, print_rows
from farmcam.cli.progress import progress
from farmcam.errors import FarmcamError

app = typer.Typer()

CropsOption = Annotated[
    bool, typer.Option("--crops", help="Each photo is already cut to one animal: take it as it is.")
]


class Batch:
    """Reports each bad file in one line, lets the others through, and fails at the end."""

    def __init__(self) -> None:
        self._has_failed = False

    def complain(self, error: object) -> None:
        if isinstance(error, OSError) and error.filename:
            error = f"{error.filename}: {error.strerror}"
        note(f"farmcam: {error}")
        self._has_failed = True

    def finish(self, rows: Iterator[dict[str, Any]], columns: tuple[str, ...], as_json: bool) -> None:
        if as_json:
            for row in rows:
                print_json(row)
        elif listed := list(rows):
            print_rows(listed, columns)
        if self._has_failed:
            raise typer.Exit(1)


def _view(choice: ViewChoice) -> Literal["back", "side"]:
    return "back" if choice is ViewChoice.BACK else "side"


@app.command()
def enrol(
    folder: Annotated[Path, typer.Argument(help="Holds one subfolder of photos per cow, named by her tag.")],
    view: ViewOption,
    crops: CropsOption = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Teach farmcam what tagged cows look like. A running daemon uses the photos at once."""
    from dataclasses import asdict

    from farmcam.store.database import open_database
    from farmcam.worker.enrol import cow_folders, enrol_folder

    batch, total = Batch(), len(cow_folders(folder))

    def rows() -> Iterator[dict[str, Any]]:
        with open_database(chosen_home(home)) as database:
            for cow in progress(enrol_folder(database, folder, _view(view), crops=crops), "Enrolling", total):
                for line in cow.skipped:
                    note(line)
                if cow.flank_in_doubt:
                    note(
                        f"{cow.tag}: the flank is a guess in {cow.flank_in_doubt} of her photos; "
                        "add some that show her head too"
                    )
                for line in cow.errors:
                    batch.complain(line)
                if cow.cow_id is not None:
                    yield asdict(cow) | {"skipped": len(cow.skipped), "errors": len(cow.errors)}

    batch.finish(rows(), ("tag", "views", "added", "already", "skipped", "plain"), as_json)


@app.command()
def identify(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")],
    view: ViewOption,
    crops: CropsOption = False,
    together: Annotated[
        bool, typer.Option("--together", help="Take each folder's photos as one sighting of one cow.")
    ] = False,
    annotate: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each photo with its cows boxed and named.")
    ] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Find and name the cows in photos. Nothing is stored."""
    from farmcam.store.database import open_database
    from farmcam.worker.annotate import Annotator
    from farmcam.worker.identify import Identifier, photo_groups
    from farmcam.worker.recogniser import Models, half_the_cores

    batch, groups, farm = Batch(), [], chosen_home(home)
    for group in photo_groups(paths):
        if isinstance(group, FarmcamError):
            batch.complain(group)
        else:
            groups.append(group)
    files = [file for _, photos in groups for file in photos]
    annotator = None if annotate is None else Annotator(annotate, files)
    with ExitStack() as stack:
        has_record = farm.database_file.exists() or farm.settings_file.exists()
        database = stack.enter_context(open_database(farm)) if has_record else None
        models = Models(farm, None if crops else half_the_cores())
        identifier = Identifier(database, models, _view(view), crops=crops)

    def rows() -> Iterator[dict[str, Any]]:
        if together:
            answers = (
                one for group in progress(groups, "Identifying") for one in identifier.together(*group)
            )
        else:
            answers = (one for one in progress(identifier.each(files), "Identifying", len(files)))
        has_answered = False
        for answer in answers:
            if isinstance(answer, FarmcamError):
                batch.complain(answer)
                continue
            has_answered = True
            if annotator is not None:
                for file, detections in answer.pictures.items():
                    annotator.draw(file, detections)
            if as_json:
                yield answer.row
            else:
                nobody = dict.fromkeys(("box", "score", "tag", "best_guess", "likeness")) | {"flaw": "no cow"}
                yield from (
                    {"file": answer.row["file"], **one} for one in answer.row["detections"] or [nobody]
                )
        if has_answered and not identifier.has_herd and not as_json:
            note(f"No cow in {farm.root} is enrolled from the {view}; see `farmcam enrol`.")

    batch.finish(rows(), ("file", "tag", "best_guess", "likeness", "score", "box", "flaw"), as_json)


@app.command()
def replay(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Videos, or folders of photos or videos.")
    ],
    view: ViewOption,
    every_nth_frame: Annotated[
        int, typer.Option(min=1, max=100_000, metavar="N", help="Of a video. Every photo is used.")
    ] = 40,
    started_at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="When the footage began. Without it, it never counts as attendance."
        ),
    ] = None,
    station: Annotated[
        str | None, typer.Option(metavar="NAME", help="Log it as this station's, and use its detector.")
    ] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Log the cows in recorded footage. The same footage with the same options adds nothing."""
    from farmcam.recognition.model_file import ModelError
    from farmcam.settings import load_settings
    from farmcam.store.database import open_database
    from farmcam.store.errors import DatabaseUnavailable
    from farmcam.times import parse_time
    from farmcam.worker.replay import Options, Replayer, footage_in

    logging.getLogger("farmcam.worker").addHandler(logging.NullHandler())  # What fails is reported below.
    batch, farm = Batch(), chosen_home(home)
    settings = load_settings(farm)
    options = Options(
        _view(view),
        every_nth_frame,
        None if started_at is None else parse_time(started_at, settings.zone),
        station or "replay",
        None if station is None else settings.station(station).detector,
    )

    def rows() -> Iterator[dict[str, Any]]:
        found = []
        for path in paths:
            try:
                found += footage_in(path, batch.complain)
            except FarmcamError as error:
                batch.complain(error)
        with (
            open_database(farm) as database,
            Replayer(database, options, batch.complain, progress) as replayer,
        ):
            for footage in found:
                try:
                    yield replayer.replay(footage)
                except (ModelError, DatabaseUnavailable):
                    raise
                except FarmcamError as error:
                    batch.complain(error)

    batch.finish(rows(), ("file", "frames", "sightings", "recognised", "new"), as_json)
