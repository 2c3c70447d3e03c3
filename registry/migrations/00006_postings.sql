-- +goose Up

DROP TRIGGER tally_inserts ON documents;
DROP TRIGGER tally_deletes ON documents;
DROP TRIGGER tally_updates ON documents;
DROP FUNCTION tally_rows, tally_move, tally, facets, related_facets;
DROP TABLE tallies;
DROP INDEX documents_by_words;
ALTER TABLE documents DROP related;

-- Which rows of a source table have a term, among some that lie in one block of 65,536 seq numbers, from first on.
CREATE TABLE postings (
    source  text COLLATE "C" NOT NULL,
    first   bigint NOT NULL,
    field   text COLLATE "C" NOT NULL,
    term    text COLLATE "C" NOT NULL,
    members bytea NOT NULL -- a Roaring bitmap of the term's position in its text * 65536 + seq % 65536
);

CREATE INDEX postings_of_block ON postings (source, first, field);
CREATE INDEX postings_by_term ON postings USING hash (term); -- a word can be too long for a B-tree
CREATE INDEX postings_by_date ON postings (field, term) WHERE field IN ('day', 'month');
CREATE INDEX postings_by_trigram ON postings USING gin (term gin_trgm_ops) WHERE field IN ('title', 'author', 'description');

-- The rows of a source table in the order of a sort key, cut into runs.
CREATE TABLE rankings (
    source  text COLLATE "C" NOT NULL,
    key     text COLLATE "C" NOT NULL,
    run     integer NOT NULL,
    members bytea NOT NULL, -- a Roaring bitmap of seq numbers
    PRIMARY KEY (source, key, run)
);

-- Bitmaps do not compress.
ALTER TABLE postings ALTER members SET STORAGE EXTERNAL;
ALTER TABLE rankings ALTER members SET STORAGE EXTERNAL;

-- The rows about which postings and rankings may be wrong, once for each change.
CREATE TABLE unposted (
    source text COLLATE "C" NOT NULL,
    seq    bigint NOT NULL,
    claim  uuid -- of the last job that set out to post this change
);

INSERT INTO unposted SELECT 'documents', seq FROM documents UNION ALL SELECT 'dispatches', seq FROM dispatches;
CREATE INDEX unposted_by_seq ON unposted (source, seq);

-- How many documents there are of one kind. A kind may have several rows, which add up.
-- The columns are named as in documents, so that the same conditions select from both.
CREATE TABLE tallies (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    type         text COLLATE "C" NOT NULL,
    level        text COLLATE "C" NOT NULL,
    organisation text COLLATE "C" NOT NULL,
    publishable  boolean NOT NULL,
    lock         text NOT NULL, -- '' or '*'
    count        bigint NOT NULL
) WITH (fillfactor = 70);

INSERT INTO tallies (type, level, organisation, publishable, lock, count)
SELECT type, level, organisation, publishable IS TRUE, CASE lock WHEN '' THEN '' ELSE '*' END, count(*)
FROM documents GROUP BY 1, 2, 3, 4, 5;

CREATE INDEX tallies_of_kind ON tallies (type, level, organisation);

-- +goose StatementBegin
-- Adds to a row that no other transaction holds, or else to a new one, so writers never wait for each other.
CREATE FUNCTION tally(d documents, change integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    mark text := CASE d.lock WHEN '' THEN '' ELSE '*' END;
BEGIN
    UPDATE tallies SET count = count + change WHERE id = (
        SELECT id FROM tallies
        WHERE (type, level, organisation, publishable, lock) = (d.type, d.level, d.organisation, d.publishable IS TRUE, mark)
        LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED);
    IF NOT FOUND THEN
        INSERT INTO tallies (type, level, organisation, publishable, lock, count)
        VALUES (d.type, d.level, d.organisation, d.publishable IS TRUE, mark, change);
    END IF;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION note_document() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO unposted VALUES ('documents', coalesce(NEW.seq, OLD.seq));
    IF TG_OP = 'INSERT' THEN
        PERFORM tally(NEW, 1);
    ELSIF TG_OP = 'DELETE' THEN
        PERFORM tally(OLD, -1);
    ELSIF (OLD.type, OLD.level, OLD.organisation, OLD.publishable, OLD.lock = '')
        IS DISTINCT FROM (NEW.type, NEW.level, NEW.organisation, NEW.publishable, NEW.lock = '') THEN
        PERFORM tally(OLD, -1), tally(NEW, 1);
        -- Who may read a verzending depends on its document. None can be missed here: a document
        -- is taken FOR UPDATE before it changes, and the foreign key of a new verzending waits for that.
        INSERT INTO unposted SELECT 'dispatches', seq FROM dispatches WHERE document_id = NEW.id;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION note_object_relation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO unposted SELECT 'documents', seq FROM documents WHERE id = coalesce(NEW.document_id, OLD.document_id);
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION note_dispatch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO unposted VALUES ('dispatches', coalesce(NEW.seq, OLD.seq));
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER note_presence AFTER INSERT OR DELETE ON documents FOR EACH ROW EXECUTE FUNCTION note_document();
CREATE TRIGGER note_change AFTER UPDATE ON documents FOR EACH ROW
    WHEN ((OLD.fields::text, OLD.size, OLD.lock = '') IS DISTINCT FROM (NEW.fields::text, NEW.size, NEW.lock = ''))
    EXECUTE FUNCTION note_document();
CREATE TRIGGER note_presence AFTER INSERT OR DELETE ON object_relations FOR EACH ROW EXECUTE FUNCTION note_object_relation();
CREATE TRIGGER note_change AFTER INSERT OR UPDATE OR DELETE ON dispatches FOR EACH ROW EXECUTE FUNCTION note_dispatch();
