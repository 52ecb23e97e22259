package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/value"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const (
	candidatePrefix = "_vs_candidate_"
	badJSON         = "viewsync: bad JSON in column "
)

var badJSONColumn = regexp.MustCompile(badJSON + `(\d+)`)

func (t *target) Stage(ctx context.Context, load warehouse.Load) error {
	if err := t.CleanUp(ctx); err != nil {
		return err
	}
	create := "CREATE TABLE "
	t.candidate = "memory.main." + candidatePrefix + t.token
	if load.Write == warehouse.WriteReplace {
		if err := t.noteCustomised(ctx); err != nil {
			return err
		}
		// Beside the target, so that publishing is a rename and not a second copy:
		// DuckDB cannot move a table between schemas.
		create = "CREATE SCHEMA IF NOT EXISTS " + alias + "." + names.Quote(t.name.Schema) + "; CREATE TABLE "
		t.candidate = qualified(api.TableName{Schema: t.name.Schema, Table: candidatePrefix + t.token})
	}
	fill := func() error { return t.fill(ctx, create, load) }
	if load.HashSet > toScan {
		return explainJSON(t.sparingly(ctx, memory.LeastDuckDB, fill), load)
	}
	return explainJSON(fill(), load)
}

func explainJSON(err error, load warehouse.Load) error {
	if err == nil {
		return nil
	}
	if match := badJSONColumn.FindStringSubmatch(err.Error()); match != nil {
		position, _ := strconv.Atoi(match[1])
		return fault.New(api.ReasonValueRejected, "column %q holds JSON that DuckDB refuses, such as half of a surrogate pair: "+
			"keep it as text with columns[].type, as in columns: [{name: %[1]q, type: text}]", load.Columns[position].Name)
	}
	return err
}

// fill makes the candidate, and loads it a slice at a time.
func (t *target) fill(ctx context.Context, create string, load warehouse.Load) error {
	const cure = "exclude some columns"
	width := len(load.Table) + len(ownTypes)
	if err := t.require(ctx, t.needs(width, 0), load.HashSet, fmt.Sprintf("%d columns", len(load.Table)), cure); err != nil {
		return err
	}
	parts := &slicer{batches: load.Batches, room: sliceBytes / 2, allowed: math.MaxInt64}
	if t.Budget.IsTiny() {
		parts.allowed = tinyLoad
	}
	select {
	case parts.ahead = <-load.Batches:
	case <-ctx.Done():
		return ctx.Err()
	}
	insert := func() error {
		return t.withStream(ctx, value.ArrowSchema(load.Columns), parts.next, func(stream string) error {
			return t.exec(ctx, "INSERT INTO "+t.candidate+" SELECT "+selectList(load)+" FROM "+stream+" s")
		})
	}
	err := t.exec(ctx, create+t.candidate+" ("+definition(load, parts.ahead)+")")
	if err == nil {
		err = insert()
	}
	for err == nil && parts.advance() {
		if parts.allowed < 0 {
			return fault.New(api.ReasonMemoryTooSmall, "a memory limit of %s has room for loading only %s of rows: %s",
				memory.InMiB(t.Budget.Limit), memory.InMiB(tinyLoad), memory.Cure(t.Budget.Needs(0, 0)))
		}
		if load.Write == warehouse.WriteReplace {
			err = t.exec(ctx, "CHECKPOINT "+alias) // It ends the row group.
		}
		if err == nil {
			err = t.require(ctx, t.needs(width, parts.room), load.HashSet, "rows this large", cure)
		}
		if err == nil {
			err = insert()
		}
	}
	t.heldAtOnce = parts.largestVector
	if err == nil && load.Write == warehouse.WriteReplace && t.heldAtOnce > sliceBytes/2 {
		debug.FreeOSMemory() // The batches were large, and the search for a key would come on top.
		err = t.exec(ctx, "CHECKPOINT "+alias)
	}
	return err
}

func selectList(load warehouse.Load) string {
	var list []string
	for _, column := range load.Table {
		i := slices.Index(load.Columns, column)
		field := "s." + value.FieldName(i)
		expression := field + "::" + typeName(column.Type)
		switch {
		case column.Kept:
			expression = "NULL::" + typeName(column.Type)
		case column.Type.Kind == landing.JSON:
			// A plain cast's error would show the value, and not the column.
			expression = fmt.Sprintf("coalesce(TRY_CAST(%s AS JSON), CASE WHEN %[1]s IS NOT NULL THEN error('%s%d') END)", field, badJSON, i)
		}
		list = append(list, expression+" AS "+names.Quote(column.Target))
	}
	return fmt.Sprintf("%s, s.%s::UUID AS %s, %d::BIGINT AS %s, %s AS %s", strings.Join(list, ", "),
		value.HashField.Name, schema.HashColumn, load.Generation, schema.GenerationColumn, instant(load.At), schema.WrittenAtColumn)
}

func (t *target) StageRemovals(ctx context.Context, hashes []rowhash.Hash) error {
	fields, batches := value.HashBatches(ctx, hashes)
	t.removals = "temp.main._vs_removals_" + t.token
	t.removed = int64(len(hashes))
	err := t.withStream(ctx, fields, func() arrow.RecordBatch { return <-batches }, func(stream string) error {
		return t.exec(ctx, fmt.Sprintf("CREATE OR REPLACE TEMP TABLE %s AS SELECT %s::UUID AS %s FROM %s",
			t.removals, value.HashField.Name, schema.HashColumn, stream))
	})
	return cmp.Or(err, ctx.Err()) // The batches end early with the context.
}

// leaving is true for a row of the table, as t, that is marked for removal.
func (t *target) leaving() string {
	if t.removals == "" {
		return "false"
	}
	return fmt.Sprintf("t.%s IN (SELECT r.%[1]s FROM %s r)", schema.HashColumn, t.removals)
}

func (t *target) Overlap(ctx context.Context, key schema.Columns) (overlap warehouse.Overlap, err error) {
	leaving, removals := "false", ""
	if t.removals != "" { // Unlike IN, a join can go to the disk.
		leaving, removals = "r."+schema.HashColumn+" IS NOT NULL", fmt.Sprintf(" LEFT JOIN %s r ON r.%s = t.%[2]s", t.removals, schema.HashColumn)
	}
	err = t.readRow(ctx, fmt.Sprintf(`
		SELECT count(*) FILTER (stays), count(*) FILTER (leaves) FROM (
			SELECT bool_or(NOT %s) AS stays, bool_or(%[1]s) AS leaves
			FROM %s t SEMI JOIN %s c ON %s%s GROUP BY %s)`,
		leaving, qualified(t.name), t.candidate, eachColumn(key, "t.%s = c.%[1]s", " AND "), removals, eachColumn(key, "t.%s", ", "),
	), &overlap.Staying, &overlap.Leaving)
	return overlap, err
}

func (t *target) CleanUp(ctx context.Context) error {
	for _, table := range []*string{&t.candidate, &t.removals, &t.carried} {
		if *table == "" {
			continue
		}
		if err := t.exec(ctx, "DROP TABLE IF EXISTS "+*table); err != nil {
			return err
		}
		*table = ""
	}
	t.removed, t.heldAtOnce = 0, 0
	return nil
}
