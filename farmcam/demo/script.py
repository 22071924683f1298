"""The demo's herd, and what it does on the day that is recognised. Times count from each window's start."""

from dataclasses import dataclass
from functools import cached_property

from farmcam.sim.barn.barn import HERD_SIZE, StagedBarn
from farmcam.sim.barn.chance import dice
from farmcam.sim.barn.feeding import feeding
from farmcam.sim.barn.habits import Planted, Routine, Upset
from farmcam.sim.barn.lane import Drover, Intruder, Lane
from farmcam.sim.herd import SimCow, make_herd

ENROLMENT_DAY, RECOGNITION_DAY = 0, 1
STRANGERS = 3
PASSES = 4
RAIL_M_S = 0.4
# Meals are short, so that cows come and go within the few minutes that are played.
MEAL_S = 150.0
WINDOW_MINUTES = 4
WIDTH_PX = 416


@dataclass(frozen=True)
class Script:
    """The herd is the one that `sim` devices with this seed show."""

    seed: int = 0

    @cached_property
    def cows(self) -> tuple[SimCow, ...]:
        return make_herd(self.seed, HERD_SIZE)

    @cached_property
    def strangers(self) -> tuple[SimCow, ...]:
        """Patterned cows who arrive after enrolment."""
        return tuple(cow for cow in self.cows if not cow.is_plain)[-STRANGERS:]

    @cached_property
    def enrolled(self) -> tuple[SimCow, ...]:
        return tuple(cow for cow in self.cows if cow not in self.strangers)

    @cached_property
    def routine(self) -> Routine:
        """One cow is ill, and comes neither to feed nor to be milked."""
        ill = dice(self.seed, "ill").choice([cow for cow in self.enrolled if not cow.is_plain])
        upsets = (Upset.OFF_FEED, Upset.MISSES_MILKING)
        return Routine(self.seed, self.cows, [Planted(RECOGNITION_DAY, ill.tag, upset) for upset in upsets])

    @cached_property
    def barn(self) -> StagedBarn:
        meals = feeding(self.routine, RECOGNITION_DAY, 0, WINDOW_MINUTES * 60, MEAL_S)
        return StagedBarn(
            seed=self.seed, day=RECOGNITION_DAY, walks=self._milking(), meals=meals, width_px=WIDTH_PX
        )

    @property
    def pass_s(self) -> float:
        return self.barn.meals.length_m / RAIL_M_S

    def _milking(self) -> Lane:
        """One of each awkward thing, among cows who simply walk through."""
        draw = dice(self.seed, "demo")
        cows = self.routine.milking_order(RECOGNITION_DAY, 0)
        drover = Drover(draw, start_s=2)

        def singly(some: list[SimCow]) -> None:
            for cow in some:
                drover.send(cow).wait(draw.expovariate(1 / 1.5))

        singly(cows[:5])
        drover.send(cows[5], stop_s=2)
        singly(cows[6:10])
        drover.send(*cows[10:12]).send(Intruder.BIRD)
        singly(cows[12:18])
        drover.send(cows[17], direction=-1).send(Intruder.PERSON)
        singly(cows[18:-3])
        return drover.send(*cows[-3:], stop_s=1).lane()
