"""The first schema."""

import json
import secrets

import sqlalchemy as sa
from alembic import op

from farmcam.store.columns import Moment, RowId

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "captures",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("station", sa.Text, nullable=False),
        sa.Column("node", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("view", sa.Text, nullable=False),
        sa.Column("window_run_id", sa.Text),
        sa.Column("stretch", sa.Text),
        sa.Column("source", sa.Text),
        sa.Column("started_at", Moment, nullable=False),
        sa.Column("ended_at", Moment, nullable=False),
        sa.Column("dated", sa.Boolean, server_default=sa.true(), nullable=False),
        sa.Column("clock_suspect", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.Column("cut_short", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.Column("frames", sa.Integer, nullable=False),
        sa.Column("brightness", sa.Double),
        sa.Column("sharpness", sa.Double),
        sa.Column("problem", sa.Text),
        sa.Column("note", sa.Text),
        sa.Column("carry", sa.Text),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("recorded_at", Moment, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_captures"),
    )
    op.create_index("ix_captures_started_at", "captures", ["started_at"])
    op.create_index("ix_captures_station_started_at", "captures", ["station", "started_at"])
    op.create_index("ix_captures_window_run_id", "captures", ["window_run_id"])
    op.create_table(
        "cows",
        sa.Column("id", RowId, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("born_on", sa.Date),
        sa.Column("arrived_on", sa.Date),
        sa.Column("left_on", sa.Date),
        sa.Column("left_reason", sa.Text),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("created_at", Moment, nullable=False),
        sa.Column("retired_at", Moment),
        sa.Column("merged_into", RowId),
        sa.ForeignKeyConstraint(["merged_into"], ["cows.id"], name="fk_cows_merged_into"),
        sa.PrimaryKeyConstraint("id", name="pk_cows"),
    )
    op.create_table(
        "deliveries",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("sent_at", Moment, nullable=False),
        sa.PrimaryKeyConstraint("key", "target", name="pk_deliveries"),
    )
    op.create_table(
        "facts",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_facts"),
    )
    op.create_table(
        "gallery_revision",
        sa.Column("id", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("revision", RowId, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_gallery_revision"),
    )
    op.create_table(
        "outages",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("station", sa.Text),
        sa.Column("node", sa.Text, nullable=False),
        sa.Column("started_at", Moment, nullable=False),
        sa.Column("ended_at", Moment),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("detail", sa.Text),
        sa.Column("blind", sa.Boolean, server_default=sa.true(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_outages"),
    )
    op.create_index("ix_outages_started_at", "outages", ["started_at"])
    op.create_table(
        "window_runs",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("station", sa.Text, nullable=False),
        sa.Column("node", sa.Text, nullable=False),
        sa.Column("kind", sa.Text),
        sa.Column("pens", sa.JSON(none_as_null=True)),
        sa.Column("manual", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.Column("planned_start", Moment),
        sa.Column("planned_end", Moment),
        sa.Column("farm_day", sa.Date, nullable=False),
        sa.Column("started_at", Moment, nullable=False),
        sa.Column("ended_at", Moment),
        sa.Column("unreliable", sa.Text),
        sa.Column("clock_suspect", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_window_runs"),
    )
    op.create_index("ix_window_runs_started_at", "window_runs", ["started_at"])
    op.create_index("ix_window_runs_station_started_at", "window_runs", ["station", "started_at"])
    op.create_table(
        "alerts",
        sa.Column("id", RowId, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("station", sa.Text),
        sa.Column("node", sa.Text),
        sa.Column("cow_id", RowId),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("raised_at", Moment, nullable=False),
        sa.Column("resolved_at", Moment),
        sa.Column("sent_at", Moment),
        sa.ForeignKeyConstraint(["cow_id"], ["cows.id"], name="fk_alerts_cow_id"),
        sa.PrimaryKeyConstraint("id", name="pk_alerts"),
    )
    op.create_index("ix_alerts_key", "alerts", ["key"])
    op.create_index("ix_alerts_raised_at", "alerts", ["raised_at"])
    op.create_index(
        "uq_alerts_open",
        "alerts",
        ["key"],
        unique=True,
        sqlite_where=sa.text("resolved_at IS NULL"),
        postgresql_where=sa.text("resolved_at IS NULL"),
    )
    op.create_table(
        "coats",
        sa.Column("id", RowId, nullable=False),
        sa.Column("cow_id", RowId, nullable=False),
        sa.Column("view", sa.Text, nullable=False),
        sa.Column("plain", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.Column("created_at", Moment, nullable=False),
        sa.Column("retired_at", Moment),
        sa.Column("revision", RowId, server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["cow_id"], ["cows.id"], name="fk_coats_cow_id"),
        sa.PrimaryKeyConstraint("id", name="pk_coats"),
    )
    op.create_index("ix_coats_cow_id", "coats", ["cow_id"])
    op.create_index("ix_coats_revision", "coats", ["revision"])
    op.create_index(
        "uq_coats_in_use",
        "coats",
        ["cow_id", "view"],
        unique=True,
        sqlite_where=sa.text("retired_at IS NULL"),
        postgresql_where=sa.text("retired_at IS NULL"),
    )
    op.create_table(
        "corrections",
        sa.Column("id", RowId, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("made_at", Moment, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("author", sa.Text),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("cow_id", RowId),
        sa.Column("from_cow_id", RowId),
        sa.Column("undoes_id", RowId),
        sa.ForeignKeyConstraint(["cow_id"], ["cows.id"], name="fk_corrections_cow_id"),
        sa.ForeignKeyConstraint(["from_cow_id"], ["cows.id"], name="fk_corrections_from_cow_id"),
        sa.ForeignKeyConstraint(["undoes_id"], ["corrections.id"], name="fk_corrections_undoes_id"),
        sa.PrimaryKeyConstraint("id", name="pk_corrections"),
        sa.UniqueConstraint("undoes_id", name="uq_corrections_undoes_id"),
    )
    op.create_index("ix_corrections_cow_id", "corrections", ["cow_id"])
    op.create_index("ix_corrections_from_cow_id", "corrections", ["from_cow_id"])
    op.create_table(
        "dry_periods",
        sa.Column("id", RowId, nullable=False),
        sa.Column("cow_id", RowId, nullable=False),
        sa.Column("from_day", sa.Date),
        sa.Column("until_day", sa.Date),
        sa.ForeignKeyConstraint(["cow_id"], ["cows.id"], name="fk_dry_periods_cow_id"),
        sa.PrimaryKeyConstraint("id", name="pk_dry_periods"),
    )
    op.create_index("ix_dry_periods_cow_id", "dry_periods", ["cow_id"])
    op.create_table(
        "pen_stays",
        sa.Column("id", RowId, nullable=False),
        sa.Column("cow_id", RowId, nullable=False),
        sa.Column("pen", sa.Text, nullable=False),
        sa.Column("from_day", sa.Date),
        sa.Column("until_day", sa.Date),
        sa.ForeignKeyConstraint(["cow_id"], ["cows.id"], name="fk_pen_stays_cow_id"),
        sa.PrimaryKeyConstraint("id", name="pk_pen_stays"),
    )
    op.create_index("ix_pen_stays_cow_id", "pen_stays", ["cow_id"])
    op.create_table(
        "tags",
        sa.Column("id", RowId, nullable=False),
        sa.Column("cow_id", RowId, nullable=False),
        sa.Column("tag", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("electronic", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.Column("from_day", sa.Date),
        sa.Column("until_day", sa.Date),
        sa.ForeignKeyConstraint(["cow_id"], ["cows.id"], name="fk_tags_cow_id"),
        sa.PrimaryKeyConstraint("id", name="pk_tags"),
    )
    op.create_index("ix_tags_cow_id", "tags", ["cow_id"])
    op.create_index("ix_tags_key", "tags", ["key"])
    op.create_table(
        "coat_pairs",
        sa.Column("id", RowId, nullable=False),
        sa.Column("coat_id", RowId, nullable=False),
        sa.Column("other_coat_id", RowId, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("score", sa.Double),
        sa.Column("noted_at", Moment, nullable=False),
        sa.ForeignKeyConstraint(["coat_id"], ["coats.id"], name="fk_coat_pairs_coat_id"),
        sa.ForeignKeyConstraint(["other_coat_id"], ["coats.id"], name="fk_coat_pairs_other_coat_id"),
        sa.PrimaryKeyConstraint("id", name="pk_coat_pairs"),
        sa.UniqueConstraint(
            "coat_id", "other_coat_id", "kind", name="uq_coat_pairs_coat_id_other_coat_id_kind"
        ),
    )
    op.create_index("ix_coat_pairs_other_coat_id", "coat_pairs", ["other_coat_id"])
    op.create_table(
        "correction_changes",
        sa.Column("id", RowId, nullable=False),
        sa.Column("correction_id", RowId, nullable=False),
        sa.Column("table_name", sa.Text, nullable=False),
        sa.Column("row_id", RowId, nullable=False),
        sa.Column("earlier", sa.Text),
        sa.ForeignKeyConstraint(
            ["correction_id"], ["corrections.id"], name="fk_correction_changes_correction_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_correction_changes"),
    )
    op.create_index("ix_correction_changes_correction_id", "correction_changes", ["correction_id"])
    op.create_index("ix_correction_changes_table_name_row_id", "correction_changes", ["table_name", "row_id"])
    op.create_table(
        "sightings",
        sa.Column("id", RowId, nullable=False),
        sa.Column("coat_id", RowId),
        sa.Column("station", sa.Text, nullable=False),
        sa.Column("started_at", Moment, nullable=False),
        sa.Column("ended_at", Moment, nullable=False),
        sa.Column("farm_day", sa.Date, nullable=False),
        sa.Column("utc_offset_min", sa.Integer, nullable=False),
        sa.Column("dated", sa.Boolean, server_default=sa.true(), nullable=False),
        sa.Column("clock_suspect", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.Column("view", sa.Text),
        sa.Column("rail_position_m", sa.Double),
        sa.Column("direction", sa.Text),
        sa.Column("height_m", sa.Double),
        sa.Column("length_m", sa.Double),
        sa.Column("decided_by", sa.Text),
        sa.Column("correction_id", RowId),
        sa.Column("guess_coat_id", RowId),
        sa.Column("guess_sure", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.Column("score", sa.Double),
        sa.Column("stranger", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.Column("plain", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.Column("usable", sa.Boolean, server_default=sa.true(), nullable=False),
        sa.Column("frames", sa.Integer, server_default="1", nullable=False),
        sa.Column("capture_id", sa.Text, nullable=False),
        sa.Column("track", sa.Integer),
        sa.Column("frame", sa.Integer),
        sa.Column("x1", sa.Integer),
        sa.Column("y1", sa.Integer),
        sa.Column("x2", sa.Integer),
        sa.Column("y2", sa.Integer),
        sa.Column("photo", sa.Text),
        sa.ForeignKeyConstraint(["capture_id"], ["captures.id"], name="fk_sightings_capture_id"),
        sa.ForeignKeyConstraint(["coat_id"], ["coats.id"], name="fk_sightings_coat_id"),
        sa.ForeignKeyConstraint(["correction_id"], ["corrections.id"], name="fk_sightings_correction_id"),
        sa.ForeignKeyConstraint(["guess_coat_id"], ["coats.id"], name="fk_sightings_guess_coat_id"),
        sa.PrimaryKeyConstraint("id", name="pk_sightings"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_sightings_capture_id", "sightings", ["capture_id"])
    op.create_index("ix_sightings_coat_id_started_at", "sightings", ["coat_id", "started_at"])
    op.create_index("ix_sightings_started_at", "sightings", ["started_at"])
    op.create_index("ix_sightings_station_started_at", "sightings", ["station", "started_at"])
    op.create_table(
        "gallery_photos",
        sa.Column("id", RowId, nullable=False),
        sa.Column("coat_id", RowId),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("sighting_id", RowId),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("taken_at", Moment),
        sa.Column("added_at", Moment, nullable=False),
        sa.Column("jpeg", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["coat_id"], ["coats.id"], name="fk_gallery_photos_coat_id"),
        sa.ForeignKeyConstraint(
            ["sighting_id"], ["sightings.id"], name="fk_gallery_photos_sighting_id", ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_gallery_photos"),
    )
    op.create_index("ix_gallery_photos_coat_id", "gallery_photos", ["coat_id"])
    op.create_index("ix_gallery_photos_sighting_id", "gallery_photos", ["sighting_id"])
    op.create_table(
        "rfid_reads",
        sa.Column("id", RowId, nullable=False),
        sa.Column("station", sa.Text, nullable=False),
        sa.Column("tag", sa.Text, nullable=False),
        sa.Column("read_at", Moment, nullable=False),
        sa.Column("cow_id", RowId),
        sa.Column("sighting_id", RowId),
        sa.Column("agreed", sa.Boolean),
        sa.ForeignKeyConstraint(["cow_id"], ["cows.id"], name="fk_rfid_reads_cow_id"),
        sa.ForeignKeyConstraint(
            ["sighting_id"], ["sightings.id"], name="fk_rfid_reads_sighting_id", ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_rfid_reads"),
        sa.UniqueConstraint("station", "read_at", "tag", name="uq_rfid_reads_station_read_at_tag"),
    )
    op.create_index("ix_rfid_reads_cow_id", "rfid_reads", ["cow_id"])
    op.create_index("ix_rfid_reads_sighting_id", "rfid_reads", ["sighting_id"])
    op.create_table(
        "sighting_vectors",
        sa.Column("sighting_id", RowId, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["sighting_id"], ["sightings.id"], name="fk_sighting_vectors_sighting_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sighting_id", name="pk_sighting_vectors"),
    )
    op.create_table(
        "gallery_vectors",
        sa.Column("photo_id", RowId, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["photo_id"], ["gallery_photos.id"], name="fk_gallery_vectors_photo_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("photo_id", "model", name="pk_gallery_vectors"),
    )
    op.execute("INSERT INTO gallery_revision (id, revision) VALUES (1, 0)")
    farm_id = json.dumps(secrets.token_hex(3))
    op.execute(sa.text("INSERT INTO facts (name, value) VALUES ('farm_id', :id)").bindparams(id=farm_id))
