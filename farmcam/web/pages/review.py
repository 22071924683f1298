"""Review: what the system cannot settle by itself, each as one card with one step."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from farmcam.store import browse
from farmcam.store.pairs import plain_cows, standing_pairs
from farmcam.store.queries import tag_order
from farmcam.store.schema import PairKind
from farmcam.web.farm import TheFarm
from farmcam.web.pages.paging import numbered_page
from farmcam.web.pages.portraits import portraits, reference_photos
from farmcam.web.rendering import render

router = APIRouter()

PAGE_SIZE = 10
PHOTOS_IN_A_ROW = 6
MOST_UNSURE = 50
Pile = Literal["unnamed", "same", "unsure", "alike"]


@router.get("/review")
def review(request: Request, farm: TheFarm, show: Pile = "unnamed", page: int = 1) -> Response:
    today = farm.today()
    with farm.read() as connection:
        piles: dict[Pile, list[Any]] = {
            "unnamed": browse.unnamed_cow_ids(connection),
            "same": standing_pairs(connection, PairKind.SUGGESTION, today),
            "unsure": browse.unsure_sightings(connection, MOST_UNSURE),
            "alike": standing_pairs(connection, PairKind.LOOKALIKE, today),
        }
        shown = numbered_page(piles[show], page, PAGE_SIZE)
        facts: dict[str, Any] = {}
        if show == "unnamed":
            facts["photos"] = {one: portraits(farm, connection, one, PHOTOS_IN_A_ROW) for one in shown.items}
            facts["last"] = browse.last_sightings(connection, shown.items)
            facts["tags"] = browse.present_tags(connection, today)
        elif show == "unsure":
            guessed = browse.list_cows(connection, [seen.guess_cow_id for seen in shown.items])
            facts["guessed"] = {cow.cow_id: cow for cow in guessed}
            facts["photos"] = {
                seen.id: reference_photos(connection, seen.guess_cow_id, seen.view, 1) for seen in shown.items
            }
        else:
            facts["photos"] = {
                (cow.cow_id, pair.view): reference_photos(connection, cow.cow_id, pair.view, PHOTOS_IN_A_ROW)
                for pair in shown.items
                for cow in (pair.cow, pair.other)
            }
        plain = sorted(plain_cows(connection, today), key=lambda cow: tag_order(cow.tag))
    counts = {name: len(pile) for name, pile in piles.items()}
    return render(request, "review.html", show=show, counts=counts, page=shown, plain=plain, **facts)
