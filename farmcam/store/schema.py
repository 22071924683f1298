"""The tables, as SQLAlchemy Core. A change here needs a migration and a new `plain.REVISION`.

- Times are aware UTC. A `farm_day` is a date in the farm's zone. Date ranges include both ends, and a null
  end is open.
- A sighting belongs to a cow through its coat: `sightings.coat_id -> coats.cow_id`. The view
  `farmcam.store.views.cow_sightings` has that join, and her tag at the time.
- Cows and coats are never deleted, only merged or retired.
- Change `coats` and `gallery_photos` through `gallery`, and `cows.left_on` through
  `corrections.set_departure`, so that running workers notice.
"""

from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy import Boolean, Column, Date, Double, ForeignKey, Index, Integer, LargeBinary, Table, Text

from farmcam.store.columns import Moment, RowId

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)


class DecidedBy(StrEnum):
    """What last settled whose a sighting is. Null: nothing has, for the recogniser was not sure."""

    MODEL = "model"
    GROUP = "group"  # the grouping of unknown sightings
    RFID = "rfid"
    PERSON = "person"
    DEPARTURE = "departure"  # reopened, because the cow it was given to had left


class PhotoSource(StrEnum):
    """Why a gallery photo is trusted. The last two are the system's own guesses."""

    ENROLLED = "enrolled"
    PERSON = "person"
    RFID = "rfid"
    GROUP = "group"
    LEARNT = "learnt"


class PairKind(StrEnum):
    SUGGESTION = "suggestion"  # perhaps one animal: a person should look
    LOOKALIKE = "lookalike"  # two animals that the recogniser cannot tell apart
    DIFFERENT = "different"  # a person said that they are two animals: never suggest or merge them


def _key() -> Column[int]:
    return Column("id", RowId, primary_key=True)


def _cow() -> Column[int]:
    return Column("cow_id", RowId, ForeignKey("cows.id"), nullable=False, index=True)


def _flag(name: str, default: bool = False) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=sa.true() if default else sa.false())


def _unique_while_null(name: str, null: str, *columns: str) -> Index:
    where = sa.text(f"{null} IS NULL")
    return Index(name, *columns, unique=True, sqlite_where=where, postgresql_where=where)


# The herd

cows = Table(
    "cows",
    metadata,
    _key(),
    Column("name", Text),
    Column("born_on", Date),
    Column("arrived_on", Date),
    Column("left_on", Date),  # her last day on the farm
    Column("left_reason", Text),
    Column("origin", Text, nullable=False),  # import, enrol, group, correction, model
    Column("created_at", Moment, nullable=False),
    # Set when this entry is no longer an animal (merged, or a stale one-off): leave it out of every list.
    Column("retired_at", Moment),
    Column("merged_into", RowId, ForeignKey("cows.id")),
)

tags = Table(
    "tags",
    metadata,
    _key(),
    _cow(),
    Column("tag", Text, nullable=False),  # as the farm writes it
    Column("key", Text, nullable=False, index=True),  # `cows.tag_key(tag)`; `cows.add_tag` fills it in
    _flag("electronic"),  # a transponder's number: it finds her, but is shown only if she has no other tag
    Column("from_day", Date),
    Column("until_day", Date),
)

pen_stays = Table(
    "pen_stays",
    metadata,
    _key(),
    _cow(),
    Column("pen", Text, nullable=False),
    Column("from_day", Date),
    Column("until_day", Date),
)

dry_periods = Table(
    "dry_periods", metadata, _key(), _cow(), Column("from_day", Date), Column("until_day", Date)
)

# What cows look like

coats = Table(
    "coats",
    metadata,
    _key(),
    _cow(),
    Column("view", Text, nullable=False),  # back, left, right
    _flag("plain"),  # too little pattern to recognise
    Column("created_at", Moment, nullable=False),
    # A retired coat keeps its sightings, but is not matched. A cow has at most one other coat in each view.
    Column("retired_at", Moment),
    Column("revision", RowId, nullable=False, server_default="0", index=True),  # see `gallery_revision`
    _unique_while_null("uq_coats_in_use", "retired_at", "cow_id", "view"),
)

gallery_photos = Table(
    "gallery_photos",
    metadata,
    _key(),
    # Null: a correction took the photo out, and undoing that puts it back.
    Column("coat_id", RowId, ForeignKey("coats.id"), index=True),
    Column("source", Text, nullable=False),  # PhotoSource
    Column("sighting_id", RowId, ForeignKey("sightings.id", ondelete="SET NULL"), index=True),
    Column("digest", Text, nullable=False),  # SHA-256 of `jpeg`
    Column("taken_at", Moment),
    Column("added_at", Moment, nullable=False),
    Column("jpeg", LargeBinary, nullable=False),  # the detector's box, cut from the frame
)

gallery_vectors = Table(
    "gallery_vectors",
    metadata,
    Column("photo_id", RowId, ForeignKey("gallery_photos.id", ondelete="CASCADE"), primary_key=True),
    Column("model", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),  # see `gallery.pack` and `gallery.unpack`
)

# One row. Each change to a coat raises it and stamps the coat, so a worker reloads only what changed.
gallery_revision = Table(
    "gallery_revision",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("revision", RowId, nullable=False),
)

coat_pairs = Table(
    "coat_pairs",
    metadata,
    _key(),
    Column("coat_id", RowId, ForeignKey("coats.id"), nullable=False),
    Column("other_coat_id", RowId, ForeignKey("coats.id"), nullable=False, index=True),
    Column("kind", Text, nullable=False),  # PairKind. A pair has no order, so look both ways round.
    Column("score", Double),
    Column("noted_at", Moment, nullable=False),
    sa.UniqueConstraint("coat_id", "other_coat_id", "kind"),
)

# What the cameras did

window_runs = Table(
    "window_runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("station", Text, nullable=False),
    Column("node", Text, nullable=False),  # the PC
    Column("kind", Text),  # rail, lane, fixed
    Column(
        "pens", sa.JSON(none_as_null=True)
    ),  # a list of the pens it watched; null or empty: the whole herd
    _flag("manual"),  # opened by hand
    Column("planned_start", Moment),
    Column("planned_end", Moment),
    Column("farm_day", Date, nullable=False),  # of its planned start
    Column("started_at", Moment, nullable=False, index=True),
    Column("ended_at", Moment),
    Column("unreliable", Text),  # why absence in this window means nothing; null if the camera saw well
    _flag("clock_suspect"),
    Index(None, "station", "started_at"),
)

outages = Table(
    "outages",
    metadata,
    Column("id", Text, primary_key=True),
    Column("station", Text),  # null: every station on this PC
    Column("node", Text, nullable=False),
    Column("started_at", Moment, nullable=False, index=True),
    Column("ended_at", Moment),
    Column("cause", Text, nullable=False),  # one word, such as camera, rail, disk, paused, daemon
    Column("detail", Text),
    _flag("blind", True),  # false: cows were still captured, as when only depth is lost
)

captures = Table(
    "captures",
    metadata,
    Column("id", Text, primary_key=True),
    Column("station", Text, nullable=False),
    Column("node", Text, nullable=False),  # the PC that holds its frames and photos
    Column("kind", Text, nullable=False),  # rail, lane, fixed, replay
    Column("view", Text, nullable=False),  # back, side
    Column("window_run_id", Text, index=True),  # no foreign key: a run may be recorded after its captures
    Column("stretch", Text),  # the pen that a rail pass covered
    Column("source", Text),  # the replayed file
    Column("started_at", Moment, nullable=False, index=True),
    Column("ended_at", Moment, nullable=False),
    _flag("dated", True),  # false: footage with no date, timed from when it was replayed; never attendance
    _flag("clock_suspect"),
    _flag("cut_short"),
    Column("frames", Integer, nullable=False),
    Column("brightness", Double),
    Column("sharpness", Double),
    Column("problem", Text),  # dark, blurred, covered, frozen, moved
    Column("note", Text),  # such as "no depth"
    Column("carry", Text),  # the worker's JSON on the cows still in view at its end
    Column("model", Text, nullable=False),
    Column("recorded_at", Moment, nullable=False),
    Index(None, "station", "started_at"),
)

sightings = Table(
    "sightings",
    metadata,
    _key(),
    Column("coat_id", RowId, ForeignKey("coats.id")),  # whose it is now; null: unknown
    Column("station", Text, nullable=False),
    Column("started_at", Moment, nullable=False, index=True),
    Column("ended_at", Moment, nullable=False),
    Column("farm_day", Date, nullable=False),
    Column("utc_offset_min", Integer, nullable=False),  # SQLite knows no zones, so the row carries its own
    _flag("dated", True),  # these two repeat the capture's, to spare reports a join
    _flag("clock_suspect"),
    Column("view", Text),  # back, left, right; null if her heading could not be told
    Column("rail_position_m", Double),
    Column("direction", Text),  # the way she walked through a lane's picture: left or right
    Column("height_m", Double),
    Column("length_m", Double),
    Column("decided_by", Text),  # DecidedBy
    # Set: a person or an RFID log settled this sighting, and no guess may change `coat_id`.
    Column("correction_id", RowId, ForeignKey("corrections.id")),
    # The recogniser's own answer, which no correction changes. `guess_sure`: it gave her that name.
    Column("guess_coat_id", RowId, ForeignKey("coats.id")),
    _flag("guess_sure"),
    Column("score", Double),
    _flag("stranger"),  # clearly nobody in the gallery
    _flag("plain"),
    _flag("usable", True),  # her photo is sharp, whole and of one cow, so it may enter the gallery
    Column("frames", Integer, nullable=False, server_default="1"),
    Column("capture_id", Text, ForeignKey("captures.id"), nullable=False, index=True),
    Column("track", Integer),  # its number within that capture
    Column("frame", Integer),  # the frame that `photo` is cut from, and her box in it, in pixels
    *(Column(edge, Integer) for edge in ("x1", "y1", "x2", "y2")),
    Column("photo", Text),  # relative to the home's photos folder; retention may have taken the file
    Index(None, "coat_id", "started_at"),
    Index(None, "station", "started_at"),
    sqlite_autoincrement=True,  # reprocessing can delete a row, and its id must not pass to another
)

# Recent sightings' vectors, for grouping, suggestions and gallery upkeep. Retention drops old ones.
sighting_vectors = Table(
    "sighting_vectors",
    metadata,
    Column("sighting_id", RowId, ForeignKey("sightings.id", ondelete="CASCADE"), primary_key=True),
    Column("model", Text, nullable=False),
    Column("vector", LargeBinary, nullable=False),
)

rfid_reads = Table(
    "rfid_reads",
    metadata,
    _key(),
    Column("station", Text, nullable=False),
    Column("tag", Text, nullable=False),
    Column("read_at", Moment, nullable=False),  # by the reader's clock
    Column("cow_id", RowId, ForeignKey("cows.id"), index=True),
    Column("sighting_id", RowId, ForeignKey("sightings.id", ondelete="SET NULL"), index=True),
    Column("agreed", Boolean),  # whether the recogniser had named the same cow; null if it named none
    sa.UniqueConstraint("station", "read_at", "tag"),
)

# What people said. Both tables are only ever added to.

corrections = Table(
    "corrections",
    metadata,
    _key(),
    Column("kind", Text, nullable=False),  # journal.Kind
    Column("made_at", Moment, nullable=False),
    Column("source", Text, nullable=False),  # person, rfid, import
    Column("author", Text),  # a login, a phone's address, or a log's file name
    Column("summary", Text, nullable=False),
    Column("cow_id", RowId, ForeignKey("cows.id"), index=True),  # the cow it leads to
    Column("from_cow_id", RowId, ForeignKey("cows.id"), index=True),  # the cow it takes something from
    Column("undoes_id", RowId, ForeignKey("corrections.id"), unique=True),
)

correction_changes = Table(
    "correction_changes",
    metadata,
    _key(),
    Column("correction_id", RowId, ForeignKey("corrections.id"), nullable=False, index=True),
    Column("table_name", Text, nullable=False),
    Column("row_id", RowId, nullable=False),
    Column("earlier", Text),  # JSON of the values that were replaced; null if the row was added
    Index(None, "table_name", "row_id"),
)

# Housekeeping

alerts = Table(
    "alerts",
    metadata,
    _key(),
    Column("key", Text, nullable=False, index=True),  # at most one unresolved alert has each key
    Column("kind", Text, nullable=False),
    Column("station", Text),
    Column("node", Text),
    Column("cow_id", RowId, ForeignKey("cows.id")),
    Column("message", Text, nullable=False),
    Column("raised_at", Moment, nullable=False, index=True),
    Column("resolved_at", Moment),
    Column("sent_at", Moment),
    _unique_while_null("uq_alerts_open", "resolved_at", "key"),
)

# Which message has gone to which address, so that each is sent once.
deliveries = Table(
    "deliveries",
    metadata,
    Column("key", Text, primary_key=True),
    Column("target", Text, primary_key=True),
    Column("sent_at", Moment, nullable=False),
)

# Small facts that the farm's PCs share, such as how far a job has got. See `facts`.
facts = Table(
    "facts", metadata, Column("name", Text, primary_key=True), Column("value", Text, nullable=False)
)
