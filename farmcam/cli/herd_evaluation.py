"""`farmcam evaluate herd`: how well farmcam names cows whose tags are known."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from farmcam.cli.commands.footage import Batch, CropsOption
from farmcam.cli.options import HomeOption, JsonOption, ViewOption, chosen_home
from farmcam.cli.output import note
from farmcam.cli.progress import progress


def herd(
    folder: Annotated[
        Path, typer.Argument(help="A subfolder of photos for each cow, or gallery/ and query/.")
    ],
    view: ViewOption,
    crops: CropsOption = False,
    enrolled: Annotated[int, typer.Option(min=1, help="Photos to enrol each cow from.")] = 5,
    curve: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Also write cows named against strangers named.")
    ] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Enrol half the cows and ask about them all, then the other half. Nothing is stored."""
    from farmcam.store.spreadsheets import write_csv
    from farmcam.training import herd_trial
    from farmcam.training.datasets.albums import cows_in, read_album
    from farmcam.worker.recogniser import Models

    batch, models = Batch(), Models(chosen_home(home))
    references, queries, splits, without_cow = {}, {}, Counter[str](), 0
    for tag in progress(cows_in(folder), "Reading"):
        album = read_album(folder, tag, view.value, None if crops else models.detector(), enrolled)
        for error in album.unreadable:
            batch.complain(error)
        references[tag] = models.embedder().embed(album.enrolled, view)
        queries[tag] = models.embedder().embed(album.asked, view)
        splits[album.split_by] += 1
        without_cow += album.without_cow
    note(", ".join(f"{count} cows split by {way}" for way, count in splits.items()) + ".")
    if without_cow:
        note(f"{without_cow} photos are left out, as no cow was found in them.")

    trials = {
        "one photo": herd_trial.two_folds(references, queries),
        "three photos": herd_trial.two_folds(references, queries, together=3),
        "three cows enrolled": herd_trial.in_threes(references, queries),
    }
    if curve:
        columns = ("score", "named", "strangers_named")
        points = (dict(zip(columns, point, strict=True)) for point in herd_trial.curve(trials["one photo"]))
        with curve.open("w", newline="", encoding="utf-8") as file:
            write_csv(file, columns, points, None)
    rows = [{"trial": name, **asdict(herd_trial.Tally.of(answers))} for name, answers in trials.items()]
    batch.finish(iter(rows), tuple(rows[0]), as_json)
