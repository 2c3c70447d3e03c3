-- +goose Up

-- A stage owns every key under its prefix. The row outlives the upload: it is
-- how the sweep tells an attached object from litter, and both from a stranger's.
CREATE TABLE stages (
    id              uuid PRIMARY KEY,
    organisation    text NOT NULL,
    uploader        text NOT NULL,
    state           text NOT NULL,             -- open, sealing, sealed, attached or discarded
    reason          text NOT NULL DEFAULT '',  -- why it was discarded
    size            bigint NOT NULL,           -- -1 while unknown
    max_size        bigint NOT NULL,
    part_size       bigint NOT NULL,
    segment_size    bigint NOT NULL,           -- 0: the bytes arrive in order
    received        bigint NOT NULL DEFAULT 0,
    hashed          bigint NOT NULL DEFAULT 0, -- how many leading bytes hash_state covers
    hash_state      bytea,
    expected_sha256 bytea,
    sha256          bytea,
    multipart_id    text NOT NULL DEFAULT '',
    object_key      text NOT NULL DEFAULT '',
    charge          bigint,                    -- bytes held against the quota; NULL if not counted
    created_at      timestamptz NOT NULL DEFAULT now(),
    expires_at      timestamptz NOT NULL,
    sweep_at        timestamptz,
    swept_at        timestamptz
) WITH (fillfactor = 90, autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX stages_charged ON stages (uploader, id) WHERE charge IS NOT NULL;
CREATE INDEX stages_live ON stages (expires_at) WHERE state IN ('open', 'sealing', 'sealed');
CREATE INDEX stages_to_sweep ON stages (sweep_at) WHERE sweep_at IS NOT NULL;

-- Tells whether a stage may hold so many bytes. An uploader's claims take turns, on
-- every replica, except that small ones may go together while there is room for
-- one from every connection. If there is not, the answer is no: ask again in turn.
--
-- Most entries in the index are of stages that were attached a moment later. Only a
-- plain index scan marks those dead; any other would read them again until a vacuum.
-- +goose StatementBegin
CREATE FUNCTION within_quota(stage uuid, claimant text, bytes bigint, max_stages bigint, max_bytes bigint, together boolean)
RETURNS boolean LANGUAGE plpgsql SET enable_bitmapscan = off SET enable_seqscan = off AS $$
DECLARE
    turn   bigint := hashtextextended('quota ' || claimant, 0);
    claims bigint := 1;
BEGIN
    IF together THEN
        PERFORM pg_advisory_xact_lock_shared(turn);
        claims := current_setting('max_connections');
    ELSE
        PERFORM pg_advisory_xact_lock(turn);
    END IF;
    RETURN (SELECT count(*) + claims <= max_stages AND coalesce(sum(charge), 0) + claims * bytes <= max_bytes
        FROM stages WHERE uploader = claimant AND charge IS NOT NULL AND id <> stage);
END $$;
-- +goose StatementEnd

-- The stored bytes of an unfinished stage: a whole multipart part, or a fragment of one.
CREATE TABLE pieces (
    stage_id   uuid NOT NULL REFERENCES stages,
    start      bigint NOT NULL,
    size       bigint NOT NULL,
    etag       text NOT NULL,   -- of a part
    key        text NOT NULL,   -- of a fragment
    key_offset bigint NOT NULL, -- where in that object the fragment begins
    crc32      bigint NOT NULL,
    PRIMARY KEY (stage_id, start)
);

-- The bestandsdelen of a stage: runs of whole parts that arrive in any order.
CREATE TABLE segments (
    id       uuid PRIMARY KEY,
    stage_id uuid NOT NULL REFERENCES stages,
    number   integer NOT NULL,
    size     bigint NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    started  boolean NOT NULL GENERATED ALWAYS AS (attempts > 0) STORED,
    done     boolean NOT NULL DEFAULT false,
    UNIQUE (stage_id, number)
);

-- Unlogged, so that taking a lease waits for no disk. A database crash empties
-- the table, which fences every holder.
CREATE UNLOGGED TABLE leases (
    name       text PRIMARY KEY,
    epoch      bigint NOT NULL,
    held_until timestamptz NOT NULL,
    wanted     boolean NOT NULL DEFAULT false
) WITH (fillfactor = 50);

-- One row, mirrored by a marker object in the bucket.
CREATE TABLE sweep_generation (
    database_id  uuid PRIMARY KEY,
    generation   bigint NOT NULL DEFAULT 0,
    survey_after text NOT NULL DEFAULT ''
);
INSERT INTO sweep_generation (database_id) VALUES (gen_random_uuid());
