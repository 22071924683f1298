"""The forms that correct the record. Each is one call into `store.corrections`, as the CLI's commands are."""

from collections.abc import Callable
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Form, Request, Response
from pydantic import Field

from farmcam.store import corrections
from farmcam.store.browse import get_sighting
from farmcam.store.corrections import Author, Correction, CorrectionRefused
from farmcam.store.cows import MAX_ID, AmbiguousTag, Cow, find_cows, get_cow, one_cow
from farmcam.store.errors import NotFound
from farmcam.web.addresses import go_back, local
from farmcam.web.farm import PathId, TheFarm, client_of
from farmcam.web.rendering import render

router = APIRouter()

Text = Annotated[str, Form()]
Id = Annotated[int, Field(ge=1, le=MAX_ID)]


class Correcting:
    """One submitted form. `was` is whom its page showed, since another phone may have been quicker."""

    def __init__(self, request: Request, farm: TheFarm, back: Text = "/", was: Text = "") -> None:
        self.database = farm.database
        self.by = Author(name=f"web {client_of(request)}")
        self._request, self._back, self._was = request, local(back), was
        request.state.back = self._back

    def make(
        self, correct: Callable[[sa.Connection], Correction], *, then_her_page: bool = False
    ) -> Response:
        try:
            with self.database.write() as connection:
                made = correct(connection)
        except AmbiguousTag as error:
            action = self._request.scope["path"]
            facts = {"cows": error.candidates, "action": action, "was": self._was, "here": self._back}
            return render(self._request, "which.html", 409, **facts)
        return go_back(f"/cows/{made.cow_id}" if then_her_page else self._back, made.id)

    def cow(self, connection: sa.Connection, cow_id: int) -> int:
        """The cow's id, if she is still who the page showed."""
        return _still(get_cow(connection, cow_id), self._was)

    def sighting(self, connection: sa.Connection, sighting_id: int) -> int:
        """The sighting's id, if it is still the cow's that the page showed, or still resembles her."""
        seen = get_sighting(connection, sighting_id)
        if self._was and self._was != str(seen.cow_id or seen.guess_cow_id):
            raise CorrectionRefused("that sighting has changed since the page was opened; look again")
        return seen.id


def _still(cow: Cow, was: str) -> int:
    if was and was != cow.label:
        raise CorrectionRefused(f"since that page was opened, {was} has become {cow.label}; look again")
    return cow.cow_id


TheForm = Annotated[Correcting, Depends()]


@router.post("/cows/{cow_id}/name")
def name_cow(form: TheForm, cow_id: PathId, tag: Text = "") -> Response:
    return form.make(lambda tx: corrections.name_cow(form.database, tx, form.cow(tx, cow_id), tag, form.by))


@router.post("/cows/{cow_id}/merge")
def merge(form: TheForm, cow_id: PathId, tag: Text = "", other_was: Text = "") -> Response:
    """The cow whose page this is remains, unless only the other has a tag."""

    def correct(connection: sa.Connection) -> Correction:
        if not find_cows(connection, tag):
            raise NotFound(f"no cow has the tag {tag[:80]!r}")
        other = one_cow(connection, tag, form.database.farm_day())
        return corrections.merge(connection, _still(other, other_was), form.cow(connection, cow_id), form.by)

    return form.make(correct)


@router.post("/cows/{cow_id}/different")
def keep_apart(form: TheForm, cow_id: PathId, other_id: Annotated[Id, Form()]) -> Response:
    return form.make(lambda tx: corrections.keep_apart(tx, form.cow(tx, cow_id), other_id, form.by))


@router.post("/cows/{cow_id}/dismiss")
def dismiss(form: TheForm, cow_id: PathId) -> Response:
    return form.make(lambda tx: corrections.dismiss(tx, form.cow(tx, cow_id), form.by))


@router.post("/cows/{cow_id}/split")
def split(
    form: TheForm, cow_id: PathId, sighting_id: Annotated[list[Id], Form(default_factory=list)]
) -> Response:
    def correct(connection: sa.Connection) -> Correction:
        if not sighting_id:
            raise CorrectionRefused("tick the photos that show the other animal first")
        made = corrections.split(form.database, connection, set(sighting_id), form.by)
        if made.from_cow_id != cow_id:
            raise CorrectionRefused("those sightings are no longer hers; look again")
        return made

    return form.make(correct, then_her_page=True)


@router.post("/sightings/{sighting_id}/name")
def name_sighting(form: TheForm, sighting_id: PathId, tag: Text = "") -> Response:
    return form.make(lambda tx: corrections.name_sighting(form.database, tx, sighting_id, tag, form.by))


@router.post("/sightings/{sighting_id}/confirm")
def confirm(form: TheForm, sighting_id: PathId) -> Response:
    return form.make(
        lambda tx: corrections.confirm(form.database, tx, form.sighting(tx, sighting_id), form.by)
    )


@router.post("/sightings/{sighting_id}/not-her")
def not_her(form: TheForm, sighting_id: PathId) -> Response:
    return form.make(
        lambda tx: corrections.not_her(form.database, tx, form.sighting(tx, sighting_id), form.by)
    )


@router.post("/gallery/{photo_id}/remove")
def remove_photo(form: TheForm, photo_id: PathId) -> Response:
    return form.make(lambda tx: corrections.remove_photo(tx, photo_id, form.by))


@router.post("/changes/{correction_id}/undo")
def undo(form: TheForm, correction_id: PathId) -> Response:
    return form.make(lambda tx: corrections.undo(tx, correction_id, form.by))
