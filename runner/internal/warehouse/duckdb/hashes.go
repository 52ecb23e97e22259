package duckdb

import (
	"context"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/axis"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

func (t *target) Hashes(ctx context.Context, each func(rowhash.Hash) bool) error {
	return t.hashes(ctx, "", each)
}

func (t *target) HashesWithin(ctx context.Context, window *axis.Window) ([]rowhash.Hash, error) {
	return t.someHashes(ctx, " WHERE "+window.Condition("t."+names.Quote(window.Column.Target), timeLiterals))
}

func (t *target) HashesOfStagedKeys(ctx context.Context, key schema.Columns) ([]rowhash.Hash, error) {
	return t.someHashes(ctx, " SEMI JOIN "+t.candidate+" c ON "+eachColumn(key, "t.%s = c.%[1]s", " AND "))
}

func (t *target) someHashes(ctx context.Context, rest string) (all []rowhash.Hash, err error) {
	err = t.hashes(ctx, rest, func(hash rowhash.Hash) bool {
		all = append(all, hash)
		return true
	})
	return all, err
}
