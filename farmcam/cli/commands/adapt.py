"""`farmcam adapt`: fit the shipped models to this farm."""

from typing import Annotated, Literal

import typer

from farmcam.cli.options import HomeOption, JsonOption, chosen_home
from farmcam.cli.output import print_rows
from farmcam.cli.progress import progress
from farmcam.cli.training_options import SeedOption, need_train_extra
from farmcam.errors import FarmcamError

app = typer.Typer()


@app.command()
def adapt(
    only: Annotated[Literal["detector", "embedder"] | None, typer.Option(help="Adapt just this one.")] = None,
    steps: Annotated[int, typer.Option(min=1, help="Of training, for each model.")] = 600,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Train and compare, but change nothing.")
    ] = False,
    rollback: Annotated[bool, typer.Option("--rollback", help="Go back to the models used before.")] = False,
    seed: SeedOption = 0,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fine-tune on this farm's captures. A model is put in use only if it does better on held-back days."""
    if rollback and dry_run:
        raise FarmcamError("choose one of --rollback and --dry-run")
    if not rollback:
        need_train_extra()
    from farmcam.files import LockHeld, locked, make_folder
    from farmcam.recognition.farm_models import models_in_use, roll_back
    from farmcam.store.database import open_database

    farm = chosen_home(home)
    with open_database(farm, create=False) as database:
        make_folder(farm.models)
        try:
            with locked(farm.models):
                if rollback:
                    roll_back(farm)
                    now = vars(models_in_use(farm))
                    print_rows([{model: path or "shipped" for model, path in now.items()}], as_json=as_json)
                    return
                from farmcam.training.adapt.farm import adapt as adapt_farm

                parts = [only] if only else ["detector", "embedder"]
                rows = adapt_farm(database, parts, steps, seed, dry_run=dry_run, bar=progress)
        except LockHeld:
            raise FarmcamError(f"{farm.root}: another `farmcam adapt` is running") from None
    if not as_json:
        for row in rows:
            for when in ("before", "after"):
                row[when] = [f"{key} {value:.4g}" for key, value in row.get(when, {}).items()]
    print_rows(rows, ["model", "in_use", "outcome", "before", "after"], as_json=as_json)
