package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/sqltext"
)

func (s *snapshot) Value(ctx context.Context, query string) (found *string, err error) {
	traits := s.source.traits
	if query, err = traits.Syntax.Query(query); err != nil {
		return nil, err
	}
	if s.reading.NestedWithIsBlind && s.condition != "" && traits.Syntax.NestsWith(query) {
		return nil, sqltext.Refused("it has a WITH clause in a subquery, in which this server would not apply where; move that to the start")
	}
	var all []string // A login with grants on only some columns is refused a *.
	for _, column := range s.reading.Columns {
		if column.Visibility == schema.Visible || strings.Contains(strings.ToLower(query), strings.ToLower(column.Name)) {
			all = append(all, traits.Quote(column.Name))
		}
	}
	filtered := fmt.Sprintf("%s AS (SELECT %s%s)", traits.Quote(s.relation.Name), strings.Join(all, ", "), s.from(s.condition))
	query = traits.Syntax.ValueWith(filtered, query) + traits.FromNothing
	err = s.session.Stream(ctx, query, func(rows *sql.Rows) (err error) {
		for err == nil && rows.Next() {
			found, err = traits.scanValue(rows)
		}
		return err
	})
	if err == nil && s.reading.AfterValue != nil {
		err = s.reading.AfterValue(ctx)
	}
	if err != nil {
		return nil, s.explainValue(ctx, err)
	}
	return found, nil
}

// ValueType is how to print a value of which only the driver's name for its type is known.
type ValueType struct {
	Kind landing.Kind
	// Text is as in Column.
	Text func(to, raw []byte) []byte
}

func (t Traits) scanValue(rows *sql.Rows) (*string, error) {
	described, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	valueType, listed := t.ValueTypes[described[0].DatabaseTypeName()]
	if !listed { // Drivers put a time that has no zone in one of their own choosing.
		valueType.Kind = landing.Timestamp
	}
	row, err := newRowScanner([]Column{{SourceColumn: schema.SourceColumn{Natural: landing.Type{Kind: valueType.Kind}}}}).scan(rows)
	switch {
	case err != nil || row[0] == nil:
		return nil, err
	case valueType.Text != nil:
		return new(string(valueType.Text(nil, row[0]))), nil
	}
	return new(string(row[0])), nil
}

func (s *snapshot) explainValue(ctx context.Context, err error) error {
	if refused, ok := errors.AsType[sqltext.Refused](err); ok {
		return refused
	}
	meaning, says := s.source.classify(err)
	if !slices.Contains([]Class{Unknown, Denied, Missing, Broken, ColumnGone}, meaning.Class) {
		return s.source.explain(err, s.relation)
	}
	if s.reading.Resume == nil {
		return sqltext.Refused(says)
	}
	anew, err := s.reading.Resume(ctx)
	if err != nil {
		return s.source.explain(err, s.relation)
	}
	if anew && s.shared {
		return fault.New(api.ReasonInvalidSpec, "sourceSQL failed (%s), which ended the snapshot that all tables share: correct the rule", says)
	}
	if anew {
		says += "; that ended the snapshot, so later rules may see newer rows than were read"
	}
	return sqltext.Refused(says)
}
