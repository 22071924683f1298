"""What the API returns. Keys are those of the commands' `--json`; times carry the farm's offset."""

from datetime import date, datetime
from typing import Generic, TypeVar

from pydantic import BaseModel, Field

from farmcam.herd.attendance.findings import Concern, State

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The path and query of the next page; null on the last.")


class Problem(BaseModel):
    detail: str


class Sighting(BaseModel):
    """One cow in one capture."""

    id: int
    cow_id: int | None = Field(description="Null: unknown.")
    tag: str | None = Field(description="Her tag at the time. Null: unknown, or a cow not yet named.")
    station: str
    started_at: datetime
    ended_at: datetime
    farm_day: date
    view: str | None = Field(description="back, left or right.")
    rail_position_m: float | None
    direction: str | None
    height_m: float | None
    length_m: float | None
    score: float | None
    decided_by: str | None = Field(description="model, group, rfid, person or departure.")
    guess_cow_id: int | None = Field(description="The recogniser's best guess, which no correction changes.")
    dated: bool = Field(description="False: replayed footage with no date, which is never attendance.")
    clock_suspect: bool
    capture_id: str
    photo_url: str | None = Field(description="Takes the same token. 404 once retention has taken the photo.")


class Cow(BaseModel):
    cow_id: int
    tag: str | None = Field(description="Her last tag. Null: not yet named.")
    name: str | None
    pen: str | None
    born_on: date | None
    arrived_on: date | None
    left_on: date | None
    last_seen: datetime | None = None
    station: str | None = Field(None, description="Where she was last seen.")
    rail_position_m: float | None = None
    last_sighting_id: int | None = None


class Attendance(BaseModel):
    """One cow in one window."""

    day: date
    station: str
    started_at: datetime
    ended_at: datetime
    cow_id: int
    tag: str | None
    state: State
    passes: int = Field(description="The captures that named her.")
    presence: float | None = Field(description="A rail: the share of passes that found her at the fence.")
    place: int | None = Field(description="A lane: her place in the milking order, from 1.")
    flag: Concern | None = Field(description="How she departed from her own habit.")
    flag_message: str | None


class Correction(BaseModel):
    id: int
    kind: str
    made_at: datetime
    source: str = Field(description="person, rfid or import.")
    author: str | None
    summary: str
    cow_id: int | None = Field(description="The cow that it leads to.")
    from_cow_id: int | None = Field(description="The cow that it took something from.")
    undone: bool


class Station(BaseModel):
    name: str
    kind: str
    state: str = Field(description="off, waiting, starting, capturing, fault, paused or stopped.")
    faults: list[str]
    open_until: datetime | None
    next_window_at: datetime | None
    last_sighting_at: datetime | None = None
    sightings_today: int = 0
    recognised_today: int = 0


class Status(BaseModel):
    daemon_is_up: bool
    timezone: str
    stations: list[Station]
    cows: int = Field(description="On the farm today, the unnamed included.")
    unnamed_cows: int
    captures_waiting: int
    captures_aside: int
    disk_free_bytes: int
    problems: list[str]
    alerts: list[str]
