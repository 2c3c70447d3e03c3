package stage

import (
	"context"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// surveyBatch keys are looked at in each sweep: a million a day by default.
const surveyBatch = 1000

// survey lists the next stretch of the bucket, to find writes that landed after
// their stage was swept. It marks those stages for another visit, and only
// reports what no stage owns.
func (s *Store) survey(ctx context.Context) error {
	var after string
	if err := s.pool.QueryRow(ctx, `SELECT survey_after FROM sweep_generation`).Scan(&after); err != nil {
		return err
	}
	var keys []string
	for object, err := range s.bucket.List(ctx, KeyRoot, after) {
		if err != nil {
			return storeFault(err)
		}
		if keys = append(keys, object.Key); len(keys) == surveyBatch {
			break
		}
	}
	var unfinished []string
	if after = ""; len(keys) == surveyBatch {
		after = keys[surveyBatch-1]
	} else {
		uploads, err := s.bucket.ListUploads(ctx, "")
		if err != nil {
			return storeFault(err)
		}
		for _, upload := range uploads {
			if strings.HasPrefix(upload.Key, KeyRoot) {
				// Never an attached object's key, so it is litter on any finished stage.
				unfinished = append(unfinished, upload.Key+"?unfinished")
			}
		}
	}

	littered, unknown, err := s.classify(ctx, append(keys, unfinished...))
	if err != nil {
		return err
	}
	if len(unknown) > 0 {
		s.strangers.Add(int64(len(unknown)))
		s.log.WarnContext(ctx, "the bucket holds objects that this database does not know; `sluis verify` lists them",
			"count", len(unknown))
	}
	_, err = s.pool.Exec(ctx, `
		WITH marked AS (UPDATE stages SET sweep_at = now() WHERE id = ANY($1) AND sweep_at IS NULL)
		UPDATE sweep_generation SET survey_after = $2`, littered, after)
	return err
}

// Unknown returns those of the keys that belong to no stage of this database.
// Every other key is attached, part of an upload, or on its way to being swept.
func (s *Store) Unknown(ctx context.Context, keys []string) ([]string, error) {
	_, unknown, err := s.classify(ctx, keys)
	return unknown, err
}

// classify returns the finished stages that own litter among keys, and the keys
// that no stage owns.
func (s *Store) classify(ctx context.Context, keys []string) (littered []uuid.UUID, unknown []string, err error) {
	ids := make([]uuid.UUID, len(keys))
	for i, key := range keys {
		ids[i], _ = owner(key)
	}
	var st Stage
	stages := map[uuid.UUID]Stage{}
	rows, _ := s.pool.Query(ctx, `SELECT `+Columns+` FROM stages WHERE id = ANY($1)`, ids)
	if _, err := pgx.ForEachRow(rows, st.Fields(), func() error { stages[st.ID] = st; return nil }); err != nil {
		return nil, nil, err
	}
	for i, key := range keys {
		switch st, known := stages[ids[i]]; {
		case !known || !st.owns(key):
			unknown = append(unknown, key)
		case !st.keeps(key):
			littered = append(littered, st.ID)
		}
	}
	return littered, unknown, nil
}
