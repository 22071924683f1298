"""Herd: find a cow, and see where she was last."""

from collections.abc import Callable
from typing import Literal

from fastapi import APIRouter, Request, Response

from farmcam.store import browse
from farmcam.store.cows import MAX_TAG_LENGTH, Cow, tag_key
from farmcam.store.pairs import plain_cows
from farmcam.store.queries import tag_order
from farmcam.web.farm import TheFarm
from farmcam.web.pages.paging import numbered_page
from farmcam.web.pages.portraits import thumbnails
from farmcam.web.rendering import render

router = APIRouter()

PAGE_SIZE = 60
Group = Literal["here", "unnamed", "no-back", "no-side", "left"]


@router.get("/herd")
def herd(request: Request, farm: TheFarm, q: str = "", show: Group = "here", page: int = 1) -> Response:
    today, q = farm.today(), "".join(filter(str.isprintable, q)).strip()[:MAX_TAG_LENGTH]

    def is_here(cow: Cow) -> bool:
        return cow.left_on is None or cow.left_on >= today

    def lacks(*wanted: str) -> Callable[[Cow], bool]:
        # A view that no camera has is no gap.
        in_use = any(view in seen for seen in views.values() for view in wanted)
        return lambda cow: in_use and is_here(cow) and bool(cow.tag) and views[cow.cow_id].isdisjoint(wanted)

    with farm.read() as connection:
        cows = sorted(browse.list_cows(connection), key=lambda cow: tag_order(cow.tag))
        views = {cow.cow_id: set[str]() for cow in cows} | browse.enrolled_views(connection)
        tests: dict[Group, Callable[[Cow], bool]] = {
            "here": lambda cow: is_here(cow) and bool(cow.tag),
            "unnamed": lambda cow: is_here(cow) and not cow.tag,
            "no-back": lacks("back"),
            "no-side": lacks("left", "right"),
            "left": lambda cow: not is_here(cow),
        }
        groups = {name: list(filter(test, cows)) for name, test in tests.items()}
        if q:
            wearers = browse.wearers_of_part(connection, tag_key(q))
            found = [cow for cow in cows if cow.cow_id in wearers or _is_called(cow, q)]
            found.sort(key=lambda cow: (tag_key(cow.tag or "?") != tag_key(q), not is_here(cow)))
        shown = numbered_page(found if q else groups[show], page, PAGE_SIZE)
        cow_ids = [cow.cow_id for cow in shown.items]
        last = browse.last_sightings(connection, cow_ids)
        plain = {cow.cow_id for cow in plain_cows(connection, today)}
        photos = thumbnails(farm, connection, cow_ids, last)
    counts = {name: len(group) for name, group in groups.items()}
    return render(
        request, "herd.html", q=q, show=show, counts=counts, page=shown, last=last, photos=photos, plain=plain
    )


def _is_called(cow: Cow, text: str) -> bool:
    folded = text.casefold()
    in_pen = cow.pen is not None and folded in (cow.pen.casefold(), f"pen {cow.pen}".casefold())
    return (
        folded in (cow.name or "").casefold() or text == f"#{cow.cow_id}" or (in_pen and not text.isdecimal())
    )
