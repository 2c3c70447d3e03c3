-- +goose Up

-- What a tus upload or a staged object said about itself, to recognise a repeat
-- and to finish it without its request.
ALTER TABLE uploads
    ADD COLUMN caller       json NOT NULL DEFAULT '{}',
    ADD COLUMN unlock       boolean NOT NULL DEFAULT false,
    ADD COLUMN fingerprint  text NOT NULL DEFAULT '',
    ADD COLUMN file_name    text NOT NULL DEFAULT '',
    ADD COLUMN file_format  text NOT NULL DEFAULT '',
    ADD COLUMN metadata     text NOT NULL DEFAULT '',
    ADD COLUMN concat       text NOT NULL DEFAULT '',
    ADD COLUMN partials     uuid[],
    -- Of a staged object only. The client chooses the handle; the stage's own ID is never reused.
    ADD COLUMN handle       uuid,
    ADD COLUMN device       text NOT NULL DEFAULT '',
    ADD COLUMN organisation text NOT NULL DEFAULT '',
    ADD COLUMN parent_type  text NOT NULL DEFAULT '';

CREATE UNIQUE INDEX uploads_by_handle ON uploads (handle) WHERE handle IS NOT NULL;
