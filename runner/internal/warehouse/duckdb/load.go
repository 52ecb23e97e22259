package duckdb

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/memory"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/value"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

const (
	// tinyLoad is the most that is loaded under a limit that has no room for DuckDB's least memory.
	tinyLoad = 8 * memory.MiB
	badJSON  = "viewsync: bad JSON in column "
)

var badJSONColumn = regexp.MustCompile(badJSON + `(\d+)`)

// Load implements warehouse.Backend.
func (b *backend) Load(ctx context.Context, load warehouse.Load) (warehouse.Name, error) {
	var err error
	if load.Name, err = b.placeStaged(ctx, load); err != nil {
		return load.Name, b.classify(ctx, err)
	}
	err = b.besideHashSet(ctx, load.HashSet, load.HashSet > scanBytes, memory.LeastDuckDB, func() error { return b.load(ctx, load) })
	return load.Name, b.classify(ctx, explainJSON(err, load))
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

// load makes the table, and fills it a slice at a time.
func (b *backend) load(ctx context.Context, load warehouse.Load) error {
	if err := b.grantForLoad(ctx, load, 0, fmt.Sprintf("%d columns", len(load.Table))); err != nil {
		return err
	}
	parts := &slicer{batches: load.Batches, room: sliceBytes / 2, allowed: math.MaxInt64}
	if b.Budget.IsTiny() {
		parts.allowed = tinyLoad
	}
	select {
	case parts.ahead = <-load.Batches:
	case <-ctx.Done():
		return ctx.Err()
	}
	create := []string{"CREATE TABLE " + load.Name.SQL + " (" + definitions(load, parts.ahead) + ")"}
	if isInFile(load.Name) {
		create = slices.Insert(create, 0, createSchema(load.Name.Schema))
	}
	if err := b.execAll(ctx, create...); err != nil {
		return err
	}

	if err := b.insertSlice(ctx, load, parts); err != nil {
		return err
	}
	for parts.advance() {
		if err := b.prepareNextSlice(ctx, load, parts); err != nil {
			return err
		}
		if err := b.insertSlice(ctx, load, parts); err != nil {
			return err
		}
	}
	b.noteStaged(load, parts.largestVector)
	if !isInFile(load.Name) || parts.largestVector <= sliceBytes/2 {
		return nil
	}
	debug.FreeOSMemory() // The batches were large, and the search for a key would come on top.
	return b.exec(ctx, "CHECKPOINT "+alias)
}

func (b *backend) grantForLoad(ctx context.Context, load warehouse.Load, held int64, what string) error {
	return b.grantOrRefuse(ctx, b.bytesToMove(len(load.Table)+len(schema.OwnColumns), held), load.HashSet, what, "exclude some columns")
}

func (b *backend) insertSlice(ctx context.Context, load warehouse.Load, parts *slicer) error {
	return b.withStream(ctx, value.ArrowSchema(load.Columns), parts.next, func(stream string) error {
		return b.exec(ctx, "INSERT INTO "+load.Name.SQL+" SELECT "+selectList(load)+" FROM "+stream+" s")
	})
}

func (b *backend) prepareNextSlice(ctx context.Context, load warehouse.Load, parts *slicer) error {
	if parts.allowed < 0 {
		return fault.New(api.ReasonMemoryTooSmall, "a memory limit of %s has room for loading only %s of rows: %s",
			memory.InMiB(b.Budget.Limit), memory.InMiB(tinyLoad), memory.Cure(b.Budget.Needs(0, 0)))
	}
	if isInFile(load.Name) {
		if err := b.exec(ctx, "CHECKPOINT "+alias); err != nil { // It ends the row group.
			return err
		}
	}
	return b.grantForLoad(ctx, load, parts.room, "rows this large")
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
		list = append(list, expression)
	}
	list = append(list, "s."+value.HashField.Name+"::UUID")
	if load.Final != nil {
		list = append(list, fmt.Sprintf("%d::BIGINT", load.Final.Generation), instant(load.Final.At))
	}
	return strings.Join(list, ", ")
}
