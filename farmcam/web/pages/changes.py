"""Changes: every correction, newest first, each with its Undo."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from farmcam.store.corrections import history
from farmcam.store.cows import MAX_ID
from farmcam.web.farm import TheFarm
from farmcam.web.rendering import render

router = APIRouter()

PAGE_SIZE = 50


@router.get("/changes")
def changes(
    request: Request, farm: TheFarm, before: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None
) -> Response:
    with farm.read() as connection:
        made = history(connection, before_id=before, limit=PAGE_SIZE + 1)
    older = made[PAGE_SIZE - 1].id if len(made) > PAGE_SIZE else None
    return render(request, "changes.html", changes=made[:PAGE_SIZE], older=older)
