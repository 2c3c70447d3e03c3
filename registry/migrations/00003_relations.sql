-- +goose Up

-- The resources that belong to a document. As with documents, fields is what goes on the wire.
CREATE TABLE usage_rights (
    id          uuid PRIMARY KEY,
    seq         bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    document_id uuid NOT NULL REFERENCES documents ON DELETE CASCADE,
    fields      json NOT NULL,
    starts_at   timestamptz NOT NULL,
    ends_at     timestamptz
);

CREATE INDEX usage_rights_of_document ON usage_rights (document_id);
CREATE INDEX usage_rights_by_start ON usage_rights (starts_at);
CREATE INDEX usage_rights_by_end ON usage_rights (ends_at) WHERE ends_at IS NOT NULL;

CREATE TABLE object_relations (
    id          uuid PRIMARY KEY,
    seq         bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    document_id uuid NOT NULL REFERENCES documents ON DELETE CASCADE,
    fields      json NOT NULL,
    object      text COLLATE "C" NOT NULL,
    object_type text NOT NULL,
    UNIQUE (object, document_id)
);

CREATE INDEX object_relations_of_document ON object_relations (document_id);
CREATE INDEX object_relations_by_type ON object_relations (object_type);

CREATE TABLE dispatches (
    id          uuid PRIMARY KEY,
    seq         bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    document_id uuid NOT NULL REFERENCES documents ON DELETE CASCADE,
    fields      json NOT NULL,
    party       text COLLATE "C" NOT NULL,
    role        text NOT NULL
);

CREATE INDEX dispatches_of_document ON dispatches (document_id);
CREATE INDEX dispatches_by_party ON dispatches (party);
CREATE INDEX dispatches_by_role ON dispatches (role, seq);

-- Notifications that the Notificaties API has not accepted yet. They outlive their document.
CREATE TABLE notifications (
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    document_id uuid NOT NULL,
    notice      json NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    attempts    integer NOT NULL DEFAULT 0,
    due_at      timestamptz NOT NULL DEFAULT now() -- the end of a sender's lease, or of a pause after a failure
);

CREATE INDEX notifications_of_document ON notifications (document_id, seq);
CREATE INDEX notifications_due ON notifications (due_at, seq);

-- What lists of documents are filtered and ordered by.
CREATE FUNCTION level_rank(level text) RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN array_position(ARRAY['openbaar', 'beperkt_openbaar', 'intern', 'zaakvertrouwelijk',
    'vertrouwelijk', 'confidentieel', 'geheim', 'zeer_geheim'], level);

CREATE INDEX documents_by_organisation ON documents (organisation, seq);
CREATE INDEX documents_by_type ON documents (type, level);
CREATE INDEX documents_by_level ON documents (level_rank(level), seq) INCLUDE (level);
CREATE INDEX documents_by_title ON documents (title, seq);
CREATE INDEX documents_by_author ON documents (author, seq);
CREATE INDEX documents_by_date ON documents (created_on, seq);
CREATE INDEX documents_by_size ON documents (size, seq);
CREATE INDEX documents_by_format ON documents (format, seq);
CREATE INDEX documents_by_status ON documents (status, seq);
CREATE INDEX documents_publishable ON documents (seq) WHERE publishable;
CREATE INDEX documents_locked ON documents (seq) WHERE lock <> '';

-- New entries collect in a list that every search reads whole, and that a create now and then merges: keep it short.
CREATE EXTENSION IF NOT EXISTS pg_trgm;
CREATE INDEX documents_by_words ON documents
    USING gin (title gin_trgm_ops, author gin_trgm_ops, description gin_trgm_ops, keywords)
    WITH (gin_pending_list_limit = 512);

-- The facets that a document has by its relations and verzendingen, each with how much it counts for.
ALTER TABLE documents ADD related jsonb NOT NULL DEFAULT '{}';

CREATE FUNCTION related_facets(document uuid) RETURNS jsonb LANGUAGE sql STABLE
RETURN (
    SELECT coalesce(jsonb_object_agg(facet, weight), '{}') FROM (
        SELECT DISTINCT 'object:' || object_type, 1 FROM object_relations WHERE document_id = document
        UNION ALL
        SELECT 'dispatch:' || coalesce(role, ''), count(*) FROM dispatches WHERE document_id = document
        GROUP BY ROLLUP (role) HAVING count(*) > 0
    ) facets (facet, weight));

-- All that a document is counted under. Every document has the facet ''.
-- +goose StatementBegin
CREATE FUNCTION facets(keywords jsonb, related jsonb) RETURNS TABLE (facet text, weight integer) LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT '', 1
    UNION ALL
    SELECT DISTINCT 'keyword:' || word, 1 FROM jsonb_array_elements_text(keywords) word WHERE length(word) <= 100
    UNION ALL
    SELECT key, value::integer FROM jsonb_each(related);
END;
-- +goose StatementEnd

-- How many documents of one kind have a facet in a block of seq numbers. A kind may have several rows, which add up.
-- The columns are named as in documents, so that the same conditions select from both.
CREATE TABLE tallies (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    facet        text COLLATE "C" NOT NULL,
    width        integer NOT NULL,
    first        bigint NOT NULL,
    type         text COLLATE "C" NOT NULL,
    level        text COLLATE "C" NOT NULL,
    organisation text COLLATE "C" NOT NULL,
    publishable  boolean NOT NULL,
    lock         text NOT NULL, -- '' or '*'
    count        integer NOT NULL
) WITH (fillfactor = 70);

CREATE INDEX tallies_of_block ON tallies (facet, width, first, type, level);

-- +goose StatementBegin
-- Adds to a row that no other transaction holds, or else to a new one, so writers never wait for each other.
CREATE FUNCTION tally(facet text, seq bigint, type text, level text, organisation text, publishable boolean,
    locked boolean, change bigint) RETURNS void LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    lock      text := CASE WHEN locked THEN '*' ELSE '' END;
    width     integer;
    free      bigint;
    remaining integer;
BEGIN
    FOREACH width IN ARRAY CASE facet WHEN '' THEN ARRAY[65536, 1024] ELSE ARRAY[65536] END LOOP
        SELECT t.id, t.count + change INTO free, remaining FROM tallies t
        WHERE (t.facet, t.width, t.first, t.type, t.level, t.organisation, t.publishable, t.lock)
            = (facet, width, seq - seq % width, type, level, organisation, publishable IS TRUE, lock)
        LIMIT 1 FOR UPDATE SKIP LOCKED;

        IF NOT FOUND THEN
            INSERT INTO tallies (facet, width, first, type, level, organisation, publishable, lock, count)
            VALUES (facet, width, seq - seq % width, type, level, organisation, publishable IS TRUE, lock, change);
        ELSIF remaining = 0 THEN
            DELETE FROM tallies t WHERE t.id = free;
        ELSE
            UPDATE tallies t SET count = remaining WHERE t.id = free;
        END IF;
    END LOOP;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION tally_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tally(facet, min(seq), type, level, organisation, publishable, lock <> '',
        CASE TG_OP WHEN 'INSERT' THEN sum(weight) ELSE -sum(weight) END)
    FROM changed, facets(keywords, related)
    GROUP BY facet, seq / CASE facet WHEN '' THEN 1024 ELSE 65536 END, type, level, organisation, publishable, lock <> '';
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION tally_move() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tally(facet, NEW.seq, type, level, organisation, publishable, lock <> '', sum(sign * weight))
    FROM (SELECT -1 AS sign, (OLD).* UNION ALL SELECT 1, (NEW).*) versions, facets(keywords, related)
    GROUP BY facet, type, level, organisation, publishable, lock <> '' HAVING sum(sign * weight) <> 0;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER tally_inserts AFTER INSERT ON documents REFERENCING NEW TABLE AS changed EXECUTE FUNCTION tally_rows();
CREATE TRIGGER tally_deletes AFTER DELETE ON documents REFERENCING OLD TABLE AS changed EXECUTE FUNCTION tally_rows();
CREATE TRIGGER tally_updates AFTER UPDATE ON documents FOR EACH ROW
    WHEN ((OLD.type, OLD.level, OLD.organisation, OLD.publishable, OLD.lock <> '', OLD.keywords, OLD.related)
        IS DISTINCT FROM (NEW.type, NEW.level, NEW.organisation, NEW.publishable, NEW.lock <> '', NEW.keywords, NEW.related))
    EXECUTE FUNCTION tally_move();
