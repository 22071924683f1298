"""`farmcam dataset`: make, check, convert and split labelled sets."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from farmcam.cli.options import HomeOption, JsonOption, chosen_home
from farmcam.cli.output import note, print_rows
from farmcam.cli.progress import progress
from farmcam.cli.training_options import DatasetArgument, SeedOption, SplitOption, ValidShareOption
from farmcam.errors import FarmcamError

if TYPE_CHECKING:
    from farmcam.training.datasets.labelled import LabelledSet

app = typer.Typer(name="dataset", help="Make, check, convert and split labelled sets.", no_args_is_help=True)

Format = Literal["yolo", "voc", "coco"]
NewFolderArgument = Annotated[Path, typer.Argument(metavar="OUT", help="A new folder to write.")]
ToOption = Annotated[Format, typer.Option("--to", help="The label format to write.")]
FromOption = Annotated[
    Format | None, typer.Option("--from", help="The format to read, if there are several.")
]


@app.command()
def frames(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the frames go. It may hold others.")],
    every_nth_frame: Annotated[int, typer.Option(min=1)] = 40,
    keep_blurred: Annotated[bool, typer.Option("--keep-blurred")] = False,
    keep_duplicates: Annotated[bool, typer.Option("--keep-duplicates")] = False,
    as_json: JsonOption = False,
) -> None:
    """Take frames from videos, ready for labelling, and drop the blurred and the duplicates."""
    from farmcam.files import write_atomically
    from farmcam.hardware.video import VideoFile
    from farmcam.training.datasets.frames import Verdict, judged

    rows, problems = [], []
    for path in videos:
        counts = Counter[str]()
        try:
            video = VideoFile(path)
            total = video.frame_count and -(-video.frame_count // every_nth_frame)
            taken = progress(video.frames(every_nth_frame), path.name, total)
            for frame, verdict in judged(taken, keep_blurred=keep_blurred, keep_duplicates=keep_duplicates):
                if verdict is Verdict.KEPT:
                    target, jpeg = out / f"{path.stem}_{frame.number:06d}.jpg", frame.jpeg()
                    if target.exists() and target.read_bytes() != jpeg:
                        raise FarmcamError(f"{path}: {target} is another video's frame; rename this video")
                    write_atomically(target, jpeg)
                counts[verdict] += 1
        except FarmcamError as error:
            problems.append(str(error) if str(path) in str(error) else f"{path}: {error}")
        if counts:
            rows.append({"video": path, **{verdict.value: counts[verdict] for verdict in Verdict}})
    print_rows(rows, as_json=as_json, empty="No frames.")
    _finish(problems)


@app.command()
def check(
    dataset: DatasetArgument,
    from_format: FromOption = None,
    boxes: Annotated[bool, typer.Option("--boxes", help="List every box as it was read.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Count a set's pictures, boxes and classes, and name the file and line of each bad label."""
    labelled = _read(dataset, from_format)
    if boxes:
        rows = (
            {
                "file": picture.path.relative_to(dataset),
                "class": name,
                "box": [round(edge, 2) for edge in xyxy],
            }
            for picture in labelled.pictures
            for name, xyxy in picture.boxes
        )
        print_rows(rows, as_json=as_json)
    else:
        _describe({dataset: labelled}, as_json)
    _finish(labelled.problems)


@app.command()
def convert(
    dataset: DatasetArgument,
    out: NewFolderArgument,
    to_format: ToOption,
    from_format: FromOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy a set, with its labels in another format. Its train and valid folders stay apart."""
    from farmcam.training.datasets.splits import parts_by_folder

    labelled = _read(dataset, from_format)
    _write(parts_by_folder(labelled, dataset), out, to_format, as_json)
    _finish(labelled.problems)


@app.command()
def split(
    dataset: DatasetArgument,
    out: NewFolderArgument,
    split: SplitOption = "auto",
    valid_share: ValidShareOption = 0.2,
    seed: SeedOption = 0,
    to_format: ToOption = "yolo",
    from_format: FromOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy a set into train and valid folders."""
    from farmcam.training.datasets.splits import split_set

    labelled = _read(dataset, from_format)
    parts = split_set(labelled, dataset, split, valid_share, seed)
    note(f"Split by {parts.by}.")
    _write({"train": parts.train, "valid": parts.valid}, out, to_format, as_json)
    _finish(labelled.problems)


@app.command()
def simulate(
    out: NewFolderArgument,
    station: Annotated[
        Literal["rail", "lane"], typer.Option(help="Paper A's rail or paper B's lane.")
    ] = "rail",
    cows: Annotated[int, typer.Option(min=1, max=1000)] = 20,
    pictures: Annotated[int, typer.Option(min=1, max=1_000_000)] = 1000,
    first_day: Annotated[int, typer.Option(min=0, max=10_000)] = 0,
    days: Annotated[int, typer.Option(min=1, max=10_000)] = 1,
    long_side: Annotated[int, typer.Option(min=64, max=1920)] = 640,
    seed: Annotated[int, typer.Option(min=0, help="Decides the herd and the barn.")] = 0,
    to_format: ToOption = "yolo",
    as_json: JsonOption = False,
) -> None:
    """Draw a labelled set in the simulator, with a class for each cow."""
    from farmcam.sim.herd import make_herd
    from farmcam.training.datasets.folders import write_drawn
    from farmcam.training.datasets.simulated import simulated_pictures

    herd = make_herd(seed, cows)
    drawn = simulated_pictures(herd, station, range(first_day, first_day + days), pictures, long_side, seed)
    coats = {cow.tag: str(cow.coat_class) for cow in herd}
    _describe({out: write_drawn(progress(drawn, "Drawing", pictures), out, to_format, coats)}, as_json)


@app.command()
def sightings(
    out: NewFolderArgument,
    station: Annotated[str | None, typer.Option(help="Only this station's.")] = None,
    include_guesses: Annotated[
        bool, typer.Option("--include-guesses", help="Also cows whom only the recogniser named.")
    ] = False,
    long_side: Annotated[int, typer.Option(min=64, help="Larger frames are shrunk to this.")] = 1280,
    to_format: ToOption = "yolo",
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a labelled set of the sightings that a person or an RFID log confirmed."""
    from farmcam.recognition.detector import Detector
    from farmcam.store.database import open_database
    from farmcam.training.datasets.folders import write_drawn
    from farmcam.training.datasets.sightings import confirmed_frames, labelled_frames

    with open_database(chosen_home(home), create=False) as database:
        found, gone = confirmed_frames(database, station=station, include_guesses=include_guesses)
    if gone:
        note(f"{gone:,} sightings are left out, as their frames are no longer kept on this PC.")
    if not found:
        raise FarmcamError("no confirmed sighting has its frame; confirm some, or pass --include-guesses")
    problems: list[str] = []
    drawn = labelled_frames(progress(found, "Copying"), Detector().detect, long_side, problems)
    _describe({out: write_drawn(drawn, out, to_format)}, as_json)
    _finish(problems)


def _read(dataset: Path, label_format: Format | None) -> "LabelledSet":
    from farmcam.training.datasets.folders import read_set

    labelled = read_set(dataset, label_format)
    if labelled.unlabelled:
        note(f"{labelled.unlabelled:,} pictures have no labels, and are left out.")
    if not labelled.pictures:
        _finish(labelled.problems or [f"{dataset}: its labels name no picture"])
    return labelled


def _write(parts: dict[str, "LabelledSet"], out: Path, label_format: Format, as_json: bool) -> None:
    from farmcam.training.datasets.folders import new_folder, write_set

    with new_folder(out) as draft:
        for name, part in progress(parts.items(), "Copying"):
            write_set(part, draft / name, label_format)
    _describe({out / name: part for name, part in parts.items()}, as_json)


def _describe(sets: dict[Path, "LabelledSet"], as_json: bool) -> None:
    rows = [
        {
            "folder": folder,
            "pictures": len(labelled.pictures),
            "boxes": labelled.box_count,
            "classes": len(labelled.boxed_names),
            "days": len({picture.day for picture in labelled.pictures} - {None}),
            "sequences": len({picture.sequence for picture in labelled.pictures}),
        }
        for folder, labelled in sets.items()
    ]
    print_rows(rows, as_json=as_json)


def _finish(problems: Sequence[str]) -> None:
    for problem in problems:
        note(f"farmcam: {problem}")
    if problems:
        raise typer.Exit(1)
