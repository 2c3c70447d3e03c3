-- +goose Up

-- A document with its current version, so that reading and listing touch one table.
CREATE TABLE documents (
    id             uuid PRIMARY KEY,
    seq            bigint GENERATED ALWAYS AS IDENTITY UNIQUE, -- the order of creation
    creator        text NOT NULL,

    version        integer NOT NULL,
    registered_at  timestamptz NOT NULL,
    fields         json NOT NULL,     -- the metadata as it goes on the wire
    content        integer NOT NULL,  -- contents.version of its file; 0 for none
    size           bigint,

    lock           text NOT NULL DEFAULT '',
    lock_holder    text NOT NULL DEFAULT '',
    parts          uuid REFERENCES stages, -- set while announced content is outstanding
    expires_at     timestamptz,            -- when a lock that announced content lapses
    held_actions   text[],                 -- notifications that wait for the unlock
    joined_tag     text NOT NULL DEFAULT '', -- the last lock whose unlock joined bestandsdelen

    identification text NOT NULL GENERATED ALWAYS AS (fields ->> 'identificatie') STORED,
    organisation   text NOT NULL GENERATED ALWAYS AS (fields ->> 'bronorganisatie') STORED,
    type           text NOT NULL GENERATED ALWAYS AS (fields ->> 'informatieobjecttype') STORED,
    level          text NOT NULL GENERATED ALWAYS AS (fields ->> 'vertrouwelijkheidaanduiding') STORED,
    publishable    boolean GENERATED ALWAYS AS ((fields ->> 'isGereedVoorPublicatie')::boolean) STORED,
    title          text NOT NULL GENERATED ALWAYS AS (fields ->> 'titel') STORED,
    author         text NOT NULL GENERATED ALWAYS AS (fields ->> 'auteur') STORED,
    description    text NOT NULL GENERATED ALWAYS AS (fields ->> 'beschrijving') STORED,
    created_on     text COLLATE "C" NOT NULL GENERATED ALWAYS AS (fields ->> 'creatiedatum') STORED,
    keywords       jsonb NOT NULL GENERATED ALWAYS AS ((fields -> 'trefwoorden')::jsonb) STORED,
    format         text NOT NULL GENERATED ALWAYS AS (fields ->> 'formaat') STORED,
    status         text NOT NULL GENERATED ALWAYS AS (fields ->> 'status') STORED,

    CONSTRAINT documents_identification UNIQUE (identification, organisation)
);

CREATE INDEX documents_expiring ON documents (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE earlier_versions (
    document_id   uuid NOT NULL REFERENCES documents ON DELETE CASCADE,
    version       integer NOT NULL,
    registered_at timestamptz NOT NULL,
    fields        json NOT NULL,
    content       integer NOT NULL,
    size          bigint,
    PRIMARY KEY (document_id, version)
);

-- A file, numbered after the version that brought or announced it. Versions
-- point at announced content before its row exists.
CREATE TABLE contents (
    document_id uuid NOT NULL REFERENCES documents ON DELETE CASCADE,
    version     integer NOT NULL,
    key         text NOT NULL,
    size        bigint NOT NULL,
    sha256      bytea, -- NULL until a job has read back bytes that came out of order
    PRIMARY KEY (document_id, version)
);

-- Ties a stage to the lock under which it was opened.
CREATE TABLE uploads (
    stage_id    uuid PRIMARY KEY REFERENCES stages ON DELETE CASCADE,
    document_id uuid REFERENCES documents ON DELETE CASCADE,
    lock_tag    text NOT NULL,
    door        text NOT NULL
);

CREATE INDEX uploads_of_document ON uploads (document_id, lock_tag);

CREATE TABLE audit_entries (
    document_id  uuid NOT NULL REFERENCES documents ON DELETE CASCADE,
    seq          bigint GENERATED ALWAYS AS IDENTITY,
    id           uuid NOT NULL DEFAULT gen_random_uuid(),
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    client_id    text NOT NULL,
    application  text NOT NULL,
    user_id      text NOT NULL,
    user_name    text NOT NULL,
    note         text NOT NULL,
    action       text NOT NULL,
    status       smallint NOT NULL,
    resource     text NOT NULL,
    resource_url text NOT NULL,
    label        text NOT NULL,
    before       json,
    after        json,
    PRIMARY KEY (document_id, seq)
);

-- A sequence, so that creates do not take turns. Numbers that clients brought along are skipped.
CREATE SEQUENCE document_numbers MAXVALUE 9999999999;

-- +goose StatementBegin
CREATE FUNCTION next_identification(year text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    candidate text;
BEGIN
    LOOP
        candidate := 'DOCUMENT-' || year || '-' || lpad(nextval('document_numbers')::text, 10, '0');
        IF NOT EXISTS (SELECT FROM documents WHERE identification = candidate) THEN
            RETURN candidate;
        END IF;
    END LOOP;
END $$;
-- +goose StatementEnd
