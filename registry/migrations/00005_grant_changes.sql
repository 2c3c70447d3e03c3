-- +goose Up
-- Rises when the Autorisaties API reports a change, so that every replica learns of it.
CREATE TABLE grant_changes (count bigint NOT NULL);
INSERT INTO grant_changes VALUES (0);
