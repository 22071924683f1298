"""Which cow already on the list each animal in a file is. An animal is her number and her birth date."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date

import sqlalchemy as sa

from farmcam.herd.herd_file import Animal
from farmcam.herd.periods import DAY
from farmcam.store.cows import Cow, tag_key
from farmcam.store.schema import coats, sightings, tags
from farmcam.store.views import herd

# A sale may be entered this late. A cow on camera longer after it than this is the number's next wearer.
ENTERED_LATE = 180 * DAY


class Matcher:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._cows = {row.cow_id: Cow(*row) for row in connection.execute(herd.select())}
        self._wearers: dict[str, list[tuple[Cow, str]]] = defaultdict(list)
        self.worn: dict[int, set[str]] = defaultdict(set)
        """The keys of every tag that each cow has had."""
        wanted = sa.select(tags.c.cow_id, tags.c.tag, tags.c.key).order_by(tags.c.id)
        for cow_id, tag, key in connection.execute(wanted):
            if cow_id in self._cows:
                self._wearers[key].append((self._cows[cow_id], tag))
                self.worn[cow_id].add(key)

    def match(self, animals: Sequence[Animal]) -> tuple[dict[int, Cow], dict[int, str]]:
        """By index into `animals`: her cow, or why that cannot be said. The rest are new."""
        matched: dict[int, Cow] = {}
        taken: set[int] = set()
        namesakes = defaultdict(list)
        for animal in animals:
            namesakes[animal.tag].append(animal)

        def same_animal(animal: Animal, cow: Cow) -> bool:
            return cow.born_on == animal.born_on and bool(animal.born_on or cow.left_on == animal.left_on)

        def fills_a_gap(animal: Animal, cow: Cow) -> bool:
            return self._fills_a_gap(animal, cow, namesakes[animal.tag])

        def claim(fits: Callable[[Animal, Cow], bool], wearers: Callable[[Animal], list[Cow]]) -> None:
            for number, animal in enumerate(animals):
                if number not in matched:
                    free = [cow for cow in wearers(animal) if cow.cow_id not in taken and fits(animal, cow)]
                    here = [cow for cow in free if cow.left_on is None]
                    if len(chosen := here or free) == 1 or (
                        chosen and fits is same_animal and animal.born_on
                    ):
                        matched[number] = chosen[0]
                        taken.add(chosen[0].cow_id)

        # The exact spelling goes first, so that 412 takes 0412 only if no row is about 0412 herself.
        claim(same_animal, self._spelt_alike)
        claim(lambda animal, cow: animal.born_on in (None, cow.born_on or animal.born_on), self._with_her_eid)
        claim(fills_a_gap, self._spelt_alike)
        claim(same_animal, self._with_her_number)
        claim(fills_a_gap, self._with_her_number)
        doubts = {}
        for number, animal in enumerate(animals):
            if number not in matched and (doubt := self._doubt(animal, taken)):
                doubts[number] = doubt
        return matched, doubts

    def _with_her_number(self, animal: Animal) -> list[Cow]:
        return list(dict.fromkeys(cow for cow, _ in self._wearers.get(tag_key(animal.tag), ())))

    def _spelt_alike(self, animal: Animal) -> list[Cow]:
        wearers = self._wearers.get(tag_key(animal.tag), ())
        return list(dict.fromkeys(cow for cow, tag in wearers if tag == animal.tag))

    def _with_her_eid(self, animal: Animal) -> list[Cow]:
        """Only among cows still here: collars are handed on."""
        wearers = self._wearers.get(tag_key(animal.eid), ()) if animal.eid else ()
        return list(dict.fromkeys(cow for cow, _ in wearers if cow.left_on is None))

    def _fills_a_gap(self, animal: Animal, cow: Cow, namesakes: list[Animal]) -> bool:
        """Whether they can be one animal, when one of them has no birth date: enrolled cows have none."""
        if animal.born_on and cow.born_on:
            return False
        came = animal.arrived_on or animal.born_on
        if cow.left_on and (not animal.has_left or (came and came >= cow.left_on)):
            return False  # Her number has gone to a heifer.
        if animal.left_on and cow.left_on:
            return abs(animal.left_on - cow.left_on) <= ENTERED_LATE
        if animal.left_on and animal.left_on < (cow.arrived_on or cow.born_on or date.min):
            return False
        here = [other for other in namesakes if not other.has_left]
        likeliest = here or [max(namesakes, key=lambda other: other.left_on or date.max)]
        if len(likeliest) > 1 or likeliest[0] is not animal:
            return False
        return not (animal.left_on and self._on_camera_after(cow, animal.left_on + ENTERED_LATE))

    def _on_camera_after(self, cow: Cow, day: date) -> bool:
        hers = sightings.c.coat_id.in_(sa.select(coats.c.id).where(coats.c.cow_id == cow.cow_id))
        later = sa.exists().where(hers, sightings.c.dated, sightings.c.farm_day > day)
        return bool(self._connection.scalar(sa.select(later)))

    def _doubt(self, animal: Animal, taken: set[int]) -> str | None:
        """With no birth date, a number on the list may be a newcomer's or a stale row's."""
        if animal.born_on or animal.left_on:
            return None
        came = animal.arrived_on or date.min
        wearers = [cow for cow in self._with_her_number(animal) if cow.cow_id not in taken]
        if rivals := [cow for cow in wearers if cow.left_on is None or cow.left_on > came]:
            listed = " or ".join(cow.description for cow in rivals)
            return f"{animal.tag} could be {listed}; add her birth or arrival date to say who is meant"
        return None
