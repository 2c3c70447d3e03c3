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
