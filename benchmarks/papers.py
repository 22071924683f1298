"""Trains and measures both papers' detectors, and prints the tables for docs/papers.md.

    python benchmarks/papers.py --scale reduced    # a CPU: 35 to 100 minutes of one core
    python benchmarks/papers.py --scale full       # a GPU: the published sizes, and the full ablations

Everything is kept in --out, so the same command carries on after a kill.
"""

import argparse
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from farmcam.cli.progress import progress
from farmcam.sim.herd import make_herd
from farmcam.training.ablations import SCALES, Table, ablate, compared, pretrained
from farmcam.training.datasets.folders import read_sound_set, write_drawn
from farmcam.training.datasets.simulated import Station, simulated_pictures
from farmcam.training.evaluation import detector_at, evaluate
from farmcam.training.recipe import Recipe

PAPERS: dict[Station, tuple[Table, list[str]]] = {
    "rail": ("a4", ["yolov5s", "msr-yolov5"]),
    "lane": ("b4", ["yolox-s", "yolox-s-tkecb"]),
}
PARTS = ("identity", "pruning", "pruned-speed", "chute", "ablations")
PICTURES = {"smoke": 100, "reduced": 1200, "full": 2400}
LEAST_DRAWN_PX = 256
# At the reduced scale, these runs are shorter than the rail's.
REDUCED_EPOCHS = {"lane": 30, "chute": 25, "pretraining": 4}
LATER_DAY = 7
PERCENTAGES = {
    "precision",
    "recall",
    "ap50",
    "ap50_95",
    "later_day_ap50",
    "parameters_removed",
    "flops_removed",
}
FIGURES = ["model", "precision", "recall", "ap50", "ap50_95", "parameters", "gflops", "latency_ms"]

Rows = Iterable[dict[str, Any]]


def print_table(title: str, columns: list[str], rows: Rows) -> None:
    def cell(column: str, value: Any) -> str:
        if column in PERCENTAGES:
            return f"{100 * value:.1f}%"
        return f"{value:.2f}" if isinstance(value, float) else "" if value is None else str(value)

    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for row in rows:
        print(f"| {' | '.join(cell(column, row[column]) for column in columns)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--scale", choices=SCALES, default="reduced")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--stations", nargs="+", choices=PAPERS, default=list(PAPERS))
    parser.add_argument("--cows", type=int, default=20)
    parser.add_argument("--pictures", type=int, help="for each station")
    parser.add_argument("--epochs", type=float)
    parser.add_argument("--rows", nargs="+", help="only these of the identity and chute models")
    parser.add_argument("--data", type=Path, default=os.environ.get("FARMCAM_TEST_DATA", "../shared/data"))
    parser.add_argument(
        "--pretrain", type=Path, help="weights or a labelled set; default DATA/coco-cows/train"
    )
    parser.add_argument("--out", type=Path, default=Path("runs/papers"))
    options = parser.parse_args()
    pictures = options.pictures or PICTURES[options.scale]
    out = options.out / f"{options.scale}-{options.cows}-cows-{pictures}-pictures"
    sizes = SCALES[options.scale] | ({"epochs": options.epochs} if options.epochs else {})
    print(f"{options.cows} simulated cows, {pictures} pictures a station; {sizes}")

    def epochs(run: str) -> float:
        usual = sizes["epochs"]
        return REDUCED_EPOCHS.get(run, usual) if options.scale == "reduced" and not options.epochs else usual

    def simulated(station: Station, day: int, count: int, name: str = "") -> Path:
        folder, herd = out / f"{station}-{name or f'day-{day}'}", make_herd(0, options.cows)
        if not folder.exists():
            side = max(LEAST_DRAWN_PX, sizes["long_side"])
            drawn = simulated_pictures(herd, station, range(day, day + 1), count, side, seed=0)
            coats = {cow.tag: str(cow.coat_class) for cow in herd}
            write_drawn(progress(drawn, "Drawing", count), folder, "yolo", coats)
        return folder

    def rows(table: Table, recipe: Recipe, folder: Path, only: list[str]) -> Iterator[dict[str, Any]]:
        pretrain = options.pretrain or options.data / "coco-cows/train"
        if table == "b4":  # Runs of one size share the weights that they transfer.
            shorter = recipe.changed(epochs=min(recipe.epochs, epochs("pretraining")))
            pretrain = pretrained(shorter, pretrain, out / f"pretrained-{recipe.long_side}", bar=progress)
        return ablate(table, recipe, folder, pretrain=pretrain, only=only, bar=progress)

    def print_pruning(title: str, recipe: Recipe, folder: Path, columns: list[str]) -> None:
        models = [folder / row["model"] for row in rows("a5", recipe, folder, [])]
        savings = [row | {"model": row["model"].name} for row in compared(models, recipe.data().valid)]
        print_table(title, [*columns, "parameters_removed", "flops_removed", "speed_up"], savings)

    for station in options.stations:
        table, pair = PAPERS[station]
        pair = [name for name in pair if name in (options.rows or pair)]
        folder = out / station
        base = Recipe.of(
            dataset=simulated(station, 0, pictures), architecture="yolov5s", split="random", **sizes
        ).changed(epochs=epochs(station))
        few = base.changed(dataset=simulated(station, 0, PICTURES["smoke"], "few"))

        if "identity" in options.parts:
            later = read_sound_set(simulated(station, LATER_DAY, max(pictures // 4, 4)))
            measured = list(rows(table, base, folder, pair))
            for row in measured:
                row["later_day_ap50"] = evaluate(detector_at(folder / row["model"]), later).summary()["ap50"]
            print_table(
                f"Simulated {station}, random split", [*FIGURES, "later_day_ap50", "paper_map"], measured
            )
            by_coat = evaluate(detector_at(folder / pair[-1]), base.data().valid).by_coat()
            print_table(
                f"{pair[-1]} by coat", ["coat", "cows", "boxes", "precision", "recall", "ap50"], by_coat
            )

        if "pruning" in options.parts and station == "rail":
            print_pruning("Pruning", base, folder, FIGURES)

        if "pruned-speed" in options.parts and station == "rail":
            untrained = few.changed(**SCALES["full"] | {"epochs": 0})
            print_pruning(
                "Pruning at the published size, untrained",
                untrained,
                out / "untrained",
                ["model", *FIGURES[-3:]],
            )

        if "chute" in options.parts:
            real = base.changed(dataset=options.data / "chute", split="sequence", epochs=epochs("chute"))
            print_table("Real chute, split by sequence", FIGURES, rows(table, real, out / "chute", pair))

        if "ablations" in options.parts:
            scale = "full" if options.scale == "full" else "smoke"
            recipe, where = (base, folder) if scale == "full" else (few.changed(**SCALES[scale]), out / scale)
            print_table(
                f"Table {table}, {scale} scale", [*FIGURES, "paper_map"], rows(table, recipe, where, [])
            )


if __name__ == "__main__":
    main()
