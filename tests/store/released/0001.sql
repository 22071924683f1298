-- A small farm as schema 0001 left it. Never edit this: every later version must open it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE alerts (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	station TEXT, 
	node TEXT, 
	cow_id INTEGER, 
	message TEXT NOT NULL, 
	raised_at TEXT NOT NULL, 
	resolved_at TEXT, 
	sent_at TEXT, 
	CONSTRAINT pk_alerts PRIMARY KEY (id), 
	CONSTRAINT fk_alerts_cow_id FOREIGN KEY(cow_id) REFERENCES cows (id)
);
INSERT INTO "alerts" VALUES(1,'lane dark','camera',NULL,NULL,NULL,'lane: dark','2026-03-02 06:00:00.000Z',NULL,NULL);
CREATE TABLE captures (
	id TEXT NOT NULL, 
	station TEXT NOT NULL, 
	node TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	"view" TEXT NOT NULL, 
	window_run_id TEXT, 
	stretch TEXT, 
	source TEXT, 
	started_at TEXT NOT NULL, 
	ended_at TEXT NOT NULL, 
	dated BOOLEAN DEFAULT 1 NOT NULL, 
	clock_suspect BOOLEAN DEFAULT 0 NOT NULL, 
	cut_short BOOLEAN DEFAULT 0 NOT NULL, 
	frames INTEGER NOT NULL, 
	brightness DOUBLE, 
	sharpness DOUBLE, 
	problem TEXT, 
	note TEXT, 
	carry TEXT, 
	model TEXT NOT NULL, 
	recorded_at TEXT NOT NULL, 
	CONSTRAINT pk_captures PRIMARY KEY (id)
);
INSERT INTO "captures" VALUES('capture-2','lane','barn','lane','side',NULL,NULL,NULL,'2026-03-02 06:00:00.000Z','2026-03-02 06:00:03.000Z',1,0,0,0,NULL,NULL,NULL,NULL,NULL,'test-model','2027-01-02 15:11:31.571Z');
INSERT INTO "captures" VALUES('capture-4','lane','barn','lane','side',NULL,NULL,NULL,'2026-03-02 06:01:00.000Z','2026-03-02 06:01:03.000Z',1,0,0,0,NULL,NULL,NULL,NULL,NULL,'test-model','2027-01-02 15:11:31.587Z');
INSERT INTO "captures" VALUES('capture-6','lane','barn','lane','side',NULL,NULL,NULL,'2026-03-02 06:02:00.000Z','2026-03-02 06:02:03.000Z',1,0,0,0,NULL,NULL,NULL,NULL,NULL,'test-model','2027-01-02 15:11:31.599Z');
CREATE TABLE coat_pairs (
	id INTEGER NOT NULL, 
	coat_id INTEGER NOT NULL, 
	other_coat_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	score DOUBLE, 
	noted_at TEXT NOT NULL, 
	CONSTRAINT pk_coat_pairs PRIMARY KEY (id), 
	CONSTRAINT fk_coat_pairs_coat_id FOREIGN KEY(coat_id) REFERENCES coats (id), 
	CONSTRAINT fk_coat_pairs_other_coat_id FOREIGN KEY(other_coat_id) REFERENCES coats (id), 
	CONSTRAINT uq_coat_pairs_coat_id_other_coat_id_kind UNIQUE (coat_id, other_coat_id, kind)
);
INSERT INTO "coat_pairs" VALUES(1,1,2,'different',NULL,'2027-01-02 15:11:31.633Z');
CREATE TABLE coats (
	id INTEGER NOT NULL, 
	cow_id INTEGER NOT NULL, 
	"view" TEXT NOT NULL, 
	plain BOOLEAN DEFAULT 0 NOT NULL, 
	created_at TEXT NOT NULL, 
	retired_at TEXT, 
	revision INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_coats PRIMARY KEY (id), 
	CONSTRAINT fk_coats_cow_id FOREIGN KEY(cow_id) REFERENCES cows (id)
);
INSERT INTO "coats" VALUES(1,1,'left',0,'2027-01-02 15:11:31.536Z',NULL,1);
INSERT INTO "coats" VALUES(2,2,'left',0,'2027-01-02 15:11:31.551Z',NULL,3);
CREATE TABLE correction_changes (
	id INTEGER NOT NULL, 
	correction_id INTEGER NOT NULL, 
	table_name TEXT NOT NULL, 
	row_id INTEGER NOT NULL, 
	earlier TEXT, 
	CONSTRAINT pk_correction_changes PRIMARY KEY (id), 
	CONSTRAINT fk_correction_changes_correction_id FOREIGN KEY(correction_id) REFERENCES corrections (id)
);
INSERT INTO "correction_changes" VALUES(1,1,'sightings',2,'{"coat_id": 1, "decided_by": "model", "correction_id": null}');
INSERT INTO "correction_changes" VALUES(2,1,'gallery_photos',3,NULL);
INSERT INTO "correction_changes" VALUES(3,2,'coat_pairs',1,NULL);
CREATE TABLE corrections (
	id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	made_at TEXT NOT NULL, 
	source TEXT NOT NULL, 
	author TEXT, 
	summary TEXT NOT NULL, 
	cow_id INTEGER, 
	from_cow_id INTEGER, 
	undoes_id INTEGER, 
	CONSTRAINT pk_corrections PRIMARY KEY (id), 
	CONSTRAINT fk_corrections_cow_id FOREIGN KEY(cow_id) REFERENCES cows (id), 
	CONSTRAINT fk_corrections_from_cow_id FOREIGN KEY(from_cow_id) REFERENCES cows (id), 
	CONSTRAINT fk_corrections_undoes_id FOREIGN KEY(undoes_id) REFERENCES corrections (id), 
	CONSTRAINT uq_corrections_undoes_id UNIQUE (undoes_id)
);
INSERT INTO "corrections" VALUES(1,'name_sighting','2027-01-02 15:11:31.623Z','person','web','Named sighting 2 as 0413',2,1,NULL);
INSERT INTO "corrections" VALUES(2,'different','2027-01-02 15:11:31.633Z','person','web','0412 and 0413 are different cows',1,2,NULL);
CREATE TABLE cows (
	id INTEGER NOT NULL, 
	name TEXT, 
	born_on DATE, 
	arrived_on DATE, 
	left_on DATE, 
	left_reason TEXT, 
	origin TEXT NOT NULL, 
	created_at TEXT NOT NULL, 
	retired_at TEXT, 
	merged_into INTEGER, 
	CONSTRAINT pk_cows PRIMARY KEY (id), 
	CONSTRAINT fk_cows_merged_into FOREIGN KEY(merged_into) REFERENCES cows (id)
);
INSERT INTO "cows" VALUES(1,NULL,NULL,NULL,NULL,NULL,'enrol','2027-01-02 15:11:31.530Z',NULL,NULL);
INSERT INTO "cows" VALUES(2,NULL,NULL,NULL,NULL,NULL,'enrol','2027-01-02 15:11:31.551Z',NULL,NULL);
CREATE TABLE deliveries (
	"key" TEXT NOT NULL, 
	target TEXT NOT NULL, 
	sent_at TEXT NOT NULL, 
	CONSTRAINT pk_deliveries PRIMARY KEY ("key", target)
);
INSERT INTO "deliveries" VALUES('alert 1','phone','2026-03-02 06:00:00.000Z');
CREATE TABLE dry_periods (
	id INTEGER NOT NULL, 
	cow_id INTEGER NOT NULL, 
	from_day DATE, 
	until_day DATE, 
	CONSTRAINT pk_dry_periods PRIMARY KEY (id), 
	CONSTRAINT fk_dry_periods_cow_id FOREIGN KEY(cow_id) REFERENCES cows (id)
);
INSERT INTO "dry_periods" VALUES(1,2,'2026-03-02',NULL);
CREATE TABLE facts (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	CONSTRAINT pk_facts PRIMARY KEY (name)
);
INSERT INTO "facts" VALUES('farm_id','"82c228"');
CREATE TABLE gallery_photos (
	id INTEGER NOT NULL, 
	coat_id INTEGER, 
	source TEXT NOT NULL, 
	sighting_id INTEGER, 
	digest TEXT NOT NULL, 
	taken_at TEXT, 
	added_at TEXT NOT NULL, 
	jpeg BLOB NOT NULL, 
	CONSTRAINT pk_gallery_photos PRIMARY KEY (id), 
	CONSTRAINT fk_gallery_photos_coat_id FOREIGN KEY(coat_id) REFERENCES coats (id), 
	CONSTRAINT fk_gallery_photos_sighting_id FOREIGN KEY(sighting_id) REFERENCES sightings (id) ON DELETE SET NULL
);
INSERT INTO "gallery_photos" VALUES(1,1,'enrolled',NULL,'28324035e9c0723e99ef81e7dcdb6e18ff38b7c5fb6073c6237a1743fa61b2f9',NULL,'2027-01-02 15:11:31.538Z',X'636F772031');
INSERT INTO "gallery_photos" VALUES(2,2,'enrolled',NULL,'3a14f24abdac2c375a3fe116ea75df5a45c85bff10d53a08709a352f07890269',NULL,'2027-01-02 15:11:31.552Z',X'636F772032');
INSERT INTO "gallery_photos" VALUES(3,2,'person',2,'de79d6239911b46a53d3ca9538d23bf0e1a2450aa61cb7e09363754b92b91c6c','2026-03-02 06:01:00.000Z','2027-01-02 15:11:31.632Z',X'7369676874696E672033');
CREATE TABLE gallery_revision (
	id INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	CONSTRAINT pk_gallery_revision PRIMARY KEY (id)
);
INSERT INTO "gallery_revision" VALUES(1,3);
CREATE TABLE gallery_vectors (
	photo_id INTEGER NOT NULL, 
	model TEXT NOT NULL, 
	vector BLOB NOT NULL, 
	CONSTRAINT pk_gallery_vectors PRIMARY KEY (photo_id, model), 
	CONSTRAINT fk_gallery_vectors_photo_id FOREIGN KEY(photo_id) REFERENCES gallery_photos (id) ON DELETE CASCADE
);
INSERT INTO "gallery_vectors" VALUES(1,'test-model',X'0000803F0000803F0000803F0000803F');
INSERT INTO "gallery_vectors" VALUES(2,'test-model',X'00000040000000400000004000000040');
INSERT INTO "gallery_vectors" VALUES(3,'test-model',X'000040C0000040C0000040C0000040C0');
CREATE TABLE outages (
	id TEXT NOT NULL, 
	station TEXT, 
	node TEXT NOT NULL, 
	started_at TEXT NOT NULL, 
	ended_at TEXT, 
	cause TEXT NOT NULL, 
	detail TEXT, 
	blind BOOLEAN DEFAULT 1 NOT NULL, 
	CONSTRAINT pk_outages PRIMARY KEY (id)
);
INSERT INTO "outages" VALUES('outage-1','lane','barn','2026-03-02 06:30:00.000Z','2026-03-02 06:31:00.000Z','camera',NULL,1);
CREATE TABLE pen_stays (
	id INTEGER NOT NULL, 
	cow_id INTEGER NOT NULL, 
	pen TEXT NOT NULL, 
	from_day DATE, 
	until_day DATE, 
	CONSTRAINT pk_pen_stays PRIMARY KEY (id), 
	CONSTRAINT fk_pen_stays_cow_id FOREIGN KEY(cow_id) REFERENCES cows (id)
);
INSERT INTO "pen_stays" VALUES(1,1,'1','2026-03-02',NULL);
CREATE TABLE rfid_reads (
	id INTEGER NOT NULL, 
	station TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	read_at TEXT NOT NULL, 
	cow_id INTEGER, 
	sighting_id INTEGER, 
	agreed BOOLEAN, 
	CONSTRAINT pk_rfid_reads PRIMARY KEY (id), 
	CONSTRAINT fk_rfid_reads_cow_id FOREIGN KEY(cow_id) REFERENCES cows (id), 
	CONSTRAINT fk_rfid_reads_sighting_id FOREIGN KEY(sighting_id) REFERENCES sightings (id) ON DELETE SET NULL, 
	CONSTRAINT uq_rfid_reads_station_read_at_tag UNIQUE (station, read_at, tag)
);
INSERT INTO "rfid_reads" VALUES(1,'lane','0412','2026-03-02 06:00:00.000Z',1,1,1);
CREATE TABLE sighting_vectors (
	sighting_id INTEGER NOT NULL, 
	model TEXT NOT NULL, 
	vector BLOB NOT NULL, 
	CONSTRAINT pk_sighting_vectors PRIMARY KEY (sighting_id), 
	CONSTRAINT fk_sighting_vectors_sighting_id FOREIGN KEY(sighting_id) REFERENCES sightings (id) ON DELETE CASCADE
);
INSERT INTO "sighting_vectors" VALUES(1,'test-model',X'000080BF000080BF000080BF000080BF');
INSERT INTO "sighting_vectors" VALUES(2,'test-model',X'000040C0000040C0000040C0000040C0');
INSERT INTO "sighting_vectors" VALUES(3,'test-model',X'0000A0C00000A0C00000A0C00000A0C0');
CREATE TABLE sightings (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	coat_id INTEGER, 
	station TEXT NOT NULL, 
	started_at TEXT NOT NULL, 
	ended_at TEXT NOT NULL, 
	farm_day DATE NOT NULL, 
	utc_offset_min INTEGER NOT NULL, 
	dated BOOLEAN DEFAULT 1 NOT NULL, 
	clock_suspect BOOLEAN DEFAULT 0 NOT NULL, 
	"view" TEXT, 
	rail_position_m DOUBLE, 
	direction TEXT, 
	height_m DOUBLE, 
	length_m DOUBLE, 
	decided_by TEXT, 
	correction_id INTEGER, 
	guess_coat_id INTEGER, 
	guess_sure BOOLEAN DEFAULT 0 NOT NULL, 
	score DOUBLE, 
	stranger BOOLEAN DEFAULT 0 NOT NULL, 
	plain BOOLEAN DEFAULT 0 NOT NULL, 
	usable BOOLEAN DEFAULT 1 NOT NULL, 
	frames INTEGER DEFAULT '1' NOT NULL, 
	capture_id TEXT NOT NULL, 
	track INTEGER, 
	frame INTEGER, 
	x1 INTEGER, 
	y1 INTEGER, 
	x2 INTEGER, 
	y2 INTEGER, 
	photo TEXT, 
	CONSTRAINT fk_sightings_capture_id FOREIGN KEY(capture_id) REFERENCES captures (id), 
	CONSTRAINT fk_sightings_coat_id FOREIGN KEY(coat_id) REFERENCES coats (id), 
	CONSTRAINT fk_sightings_correction_id FOREIGN KEY(correction_id) REFERENCES corrections (id), 
	CONSTRAINT fk_sightings_guess_coat_id FOREIGN KEY(guess_coat_id) REFERENCES coats (id)
);
INSERT INTO "sightings" VALUES(1,1,'lane','2026-03-02 06:00:00.000Z','2026-03-02 06:00:03.000Z','2026-03-02',60,1,0,'left',NULL,NULL,NULL,NULL,'model',NULL,1,1,0.9,0,0,1,1,'capture-2',NULL,NULL,NULL,NULL,NULL,NULL,'2026-03-02/9f587b66885349e6.jpg');
INSERT INTO "sightings" VALUES(2,2,'lane','2026-03-02 06:01:00.000Z','2026-03-02 06:01:03.000Z','2026-03-02',60,1,0,'left',NULL,NULL,NULL,NULL,'person',1,1,1,0.9,0,0,1,1,'capture-4',NULL,NULL,NULL,NULL,NULL,NULL,'2026-03-02/cf0c98441bef601e.jpg');
INSERT INTO "sightings" VALUES(3,NULL,'lane','2026-03-02 06:02:00.000Z','2026-03-02 06:02:03.000Z','2026-03-02',60,1,0,'left',NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0.9,0,0,1,1,'capture-6',NULL,NULL,NULL,NULL,NULL,NULL,'2026-03-02/42b52a7e194f1cde.jpg');
CREATE TABLE tags (
	id INTEGER NOT NULL, 
	cow_id INTEGER NOT NULL, 
	tag TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	electronic BOOLEAN DEFAULT 0 NOT NULL, 
	from_day DATE, 
	until_day DATE, 
	CONSTRAINT pk_tags PRIMARY KEY (id), 
	CONSTRAINT fk_tags_cow_id FOREIGN KEY(cow_id) REFERENCES cows (id)
);
INSERT INTO "tags" VALUES(1,1,'0412','412',0,NULL,NULL);
INSERT INTO "tags" VALUES(2,2,'0413','413',0,NULL,NULL);
CREATE TABLE window_runs (
	id TEXT NOT NULL, 
	station TEXT NOT NULL, 
	node TEXT NOT NULL, 
	kind TEXT, 
	pens JSON, 
	manual BOOLEAN DEFAULT 0 NOT NULL, 
	planned_start TEXT, 
	planned_end TEXT, 
	farm_day DATE NOT NULL, 
	started_at TEXT NOT NULL, 
	ended_at TEXT, 
	unreliable TEXT, 
	clock_suspect BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_window_runs PRIMARY KEY (id)
);
INSERT INTO "window_runs" VALUES('run-1','lane','barn','lane','["1"]',0,NULL,NULL,'2026-03-02','2026-03-02 06:00:00.000Z','2026-03-02 07:00:00.000Z',NULL,0);
CREATE INDEX ix_captures_started_at ON captures (started_at);
CREATE INDEX ix_captures_station_started_at ON captures (station, started_at);
CREATE INDEX ix_captures_window_run_id ON captures (window_run_id);
CREATE INDEX ix_outages_started_at ON outages (started_at);
CREATE INDEX ix_window_runs_started_at ON window_runs (started_at);
CREATE INDEX ix_window_runs_station_started_at ON window_runs (station, started_at);
CREATE INDEX ix_alerts_key ON alerts ("key");
CREATE INDEX ix_alerts_raised_at ON alerts (raised_at);
CREATE UNIQUE INDEX uq_alerts_open ON alerts ("key") WHERE resolved_at IS NULL;
CREATE INDEX ix_coats_cow_id ON coats (cow_id);
CREATE INDEX ix_coats_revision ON coats (revision);
CREATE UNIQUE INDEX uq_coats_in_use ON coats (cow_id, "view") WHERE retired_at IS NULL;
CREATE INDEX ix_corrections_cow_id ON corrections (cow_id);
CREATE INDEX ix_corrections_from_cow_id ON corrections (from_cow_id);
CREATE INDEX ix_dry_periods_cow_id ON dry_periods (cow_id);
CREATE INDEX ix_pen_stays_cow_id ON pen_stays (cow_id);
CREATE INDEX ix_tags_cow_id ON tags (cow_id);
CREATE INDEX ix_tags_key ON tags ("key");
CREATE INDEX ix_coat_pairs_other_coat_id ON coat_pairs (other_coat_id);
CREATE INDEX ix_correction_changes_correction_id ON correction_changes (correction_id);
CREATE INDEX ix_correction_changes_table_name_row_id ON correction_changes (table_name, row_id);
CREATE INDEX ix_sightings_capture_id ON sightings (capture_id);
CREATE INDEX ix_sightings_coat_id_started_at ON sightings (coat_id, started_at);
CREATE INDEX ix_sightings_started_at ON sightings (started_at);
CREATE INDEX ix_sightings_station_started_at ON sightings (station, started_at);
CREATE INDEX ix_gallery_photos_coat_id ON gallery_photos (coat_id);
CREATE INDEX ix_gallery_photos_sighting_id ON gallery_photos (sighting_id);
CREATE INDEX ix_rfid_reads_cow_id ON rfid_reads (cow_id);
CREATE INDEX ix_rfid_reads_sighting_id ON rfid_reads (sighting_id);
CREATE VIEW cow_sightings AS
SELECT s.id, c.cow_id,
    coalesce(
        (SELECT t.tag FROM tags t WHERE t.cow_id = c.cow_id AND NOT t.electronic
            AND (t.from_day IS NULL OR t.from_day <= s.farm_day)
            AND (t.until_day IS NULL OR t.until_day >= s.farm_day)
        ORDER BY t.from_day DESC NULLS LAST, t.until_day DESC NULLS FIRST, t.id DESC LIMIT 1),
        (SELECT t.tag FROM tags t WHERE t.cow_id = c.cow_id
        ORDER BY t.electronic, t.until_day DESC NULLS FIRST, t.from_day DESC NULLS LAST, t.id DESC LIMIT 1)) AS tag,
    s.station, s.started_at, s.ended_at, s.farm_day, datetime(s.started_at, s.utc_offset_min || ' minutes') AS local_time,
    s.view, s.rail_position_m, s.direction, s.height_m, s.length_m, s.score, s.decided_by,
    (SELECT g.cow_id FROM coats g WHERE g.id = s.guess_coat_id) AS guess_cow_id,
    s.dated, s.clock_suspect, s.photo, s.coat_id, s.correction_id, s.capture_id
FROM sightings s LEFT JOIN coats c ON c.id = s.coat_id;
CREATE VIEW herd AS
SELECT c.id AS cow_id,
    (SELECT t.tag FROM tags t WHERE t.cow_id = c.id
        ORDER BY t.electronic, t.until_day DESC NULLS FIRST, t.from_day DESC NULLS LAST, t.id DESC LIMIT 1) AS tag,
    c.name,
    (SELECT p.pen FROM pen_stays p WHERE p.cow_id = c.id
        ORDER BY p.from_day DESC NULLS LAST, p.id DESC LIMIT 1) AS pen,
    c.born_on, c.arrived_on, c.left_on, c.left_reason
FROM cows c WHERE c.retired_at IS NULL;
CREATE VIEW cow_corrections AS
SELECT k.id, k.made_at, k.kind, k.source, k.author, k.summary, k.cow_id, k.from_cow_id, u.made_at AS undone_at
FROM corrections k LEFT JOIN corrections u ON u.undoes_id = k.id
WHERE k.undoes_id IS NULL;
CREATE VIEW camera_periods AS
SELECT station, node, CASE WHEN unreliable IS NULL THEN 'watching' ELSE 'unreliable' END AS state,
    started_at, ended_at, unreliable AS reason
FROM window_runs
UNION ALL
SELECT station, node, CASE WHEN blind THEN 'down' ELSE 'impaired' END,
    started_at, ended_at, cause || coalesce(': ' || detail, '')
FROM outages;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sightings',3);
COMMIT;
