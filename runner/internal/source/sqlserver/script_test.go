package sqlserver

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// script is SQL Server as go-mssqldb shows it.
type script struct {
	*sourcetest.Scripted
	snapshotState int64
	versionsReads bool
	// outdated is a column that no longer has the type that its view was made with.
	outdated string
	options  sessionOptions
	about    aboutLogin
	// replica is the row of replicaState, and waiting the count of those who wait.
	replica []driver.Value
	waiting int64
	// hidesDependencies says that the login may not read them.
	hidesDependencies bool
}

const conversionFailed = 245

// serverError is a value, whose own fields are those of the last of All.
func serverError(all ...mssql.Error) error {
	last := all[len(all)-1]
	last.All = all
	return last
}

func newScript() *script {
	s := &script{snapshotState: 1}
	s.Scripted = sourcetest.NewScripted(sourcetest.Script{
		Dialect:     func() sqldb.Dialect { return &dialect{secret: "db", options: s.options} },
		SceneSchema: "scene",
		Spell:       func(name string) string { return name },
		Integer:     typeOf("int", 4, 10, 0, "INT", ""),
		Text:        typeOf("nvarchar(10)", 20, 0, 0, "NVARCHAR", ""),
		Date:        typeOf("date", 3, 10, 0, "DATE", ""),
		Timestamp:   typeOf("datetime", 8, 23, 3, "DATETIME", ""),
		Instant:     typeOf("datetimeoffset(3)", 9, 30, 3, "DATETIMEOFFSET", ""),
		Number:      func(n int) driver.Value { return int64(n) },
		Catalog:     s.catalog,
		Begin: func(options driver.TxOptions) (bool, error) {
			if options.ReadOnly {
				return false, errors.New("read-only transactions are not supported")
			}
			return options.Isolation == driver.IsolationLevel(sql.LevelSnapshot), nil
		},
		HeedsContextInFetch: true,
		Broken: serverError(mssql.Error{Number: 207, Message: "Invalid column name 'n'."},
			mssql.Error{Number: 4413, Message: "Could not use view or function 'scene.broken' because of binding errors."}),
		Arithmetic: serverError(mssql.Error{Number: 8134, Message: "Divide by zero error encountered."}),
		ManyRows:   serverError(mssql.Error{Number: 512, Message: "Subquery returned more than 1 value."}),
		Aborts: func(err error) error {
			if codes, _ := readError(err); slices.Contains(codes, conversionFailed) {
				return mssql.Error{Message: "server does not have an active transaction"}
			}
			return nil
		},
		NoColumn: func(name string) error {
			return serverError(mssql.Error{Number: 207, Message: "Invalid column name '" + name + "'."})
		},
	}, types)

	column := func(name string) sourcetest.Column { return sourcetest.Column{Name: name, Type: s.Integer} }
	s.Relations["totals"] = &sourcetest.Relation{
		Name: "totals", Kind: source.IndexedView, Columns: []sourcetest.Column{column("bin"), column("n")}, Indexes: [][]string{{"1", "bin", "0"}},
		Result: sourcetest.Result{Rows: [][]driver.Value{{int64(1), int64(2)}, {int64(2), int64(2)}}},
	}
	s.Relations["notes"] = &sourcetest.Relation{
		Name: "notes", Kind: source.IndexedView, Columns: []sourcetest.Column{column("note")}, Indexes: [][]string{{"1", "note", "1"}},
	}
	return s
}

func (s *script) catalog(statement string, args []driver.Value) (result sourcetest.Result, known bool) {
	add := func(row ...driver.Value) { result.Rows = append(result.Rows, row) }
	var relation *sourcetest.Relation
	if len(args) > 0 {
		relation = s.Find(fmt.Sprint(args[0]))
	}
	asNumber := map[bool]int64{true: 1}
	switch statement {
	case "SELECT 1":
		add(int64(1))
	case "SELECT @@SPID":
		add(int64(53))
	case aboutSession:
		add("sync", "reader", "shop", asNumber[s.about.azure], asNumber[s.about.replicated], asNumber[s.about.readOnly])
	case (&dialect{about: s.about}).replicaQuery():
		if s.replica != nil {
			add(s.replica...)
		}
	case waiters:
		add(s.waiting)
	case ownDefinition:
		add(relation.Definition, asNumber[!s.hidesDependencies])
	case viewsUnder:
		for _, name := range relation.Reads {
			add("scene", s.Relations[name].Name, s.Relations[name].Definition)
		}
	case listRelations:
		for _, name := range slices.Sorted(maps.Keys(s.Relations)) {
			if each := s.Relations[name]; !each.Hidden {
				add("scene", each.Name, string(each.Kind), int64(0), false)
			}
		}
	case describe:
		result.Rows = describeRows(relation)
	case aboutRelation:
		add(string(relation.Kind), "shop", s.snapshotState, s.versionsReads)
	case uniqueIndexes:
		for _, row := range relation.Indexes {
			add(int64(sqldb.Number(row[0])), row[1], row[2] == "1")
		}
	case outdatedColumns:
		if s.outdated != "" {
			add(s.outdated)
		}
	default:
		return result, strings.HasPrefix(statement, "SET ")
	}
	return result, true
}

func describeRows(relation *sourcetest.Relation) (rows [][]driver.Value) {
	if refusal, ok := errors.AsType[mssql.Error](relation.Refusal); ok {
		for _, part := range append(refusal.All, mssql.Error{Number: 11501, Message: "The batch could not be analyzed because of compile errors."}) {
			rows = append(rows, []driver.Value{nil, nil, nil, nil, nil, int64(part.Number), part.Message})
		}
		return rows
	}
	for _, column := range relation.Columns {
		rows = append(rows, slices.Concat([]driver.Value{column.Name}, column.Catalog, []driver.Value{nil, nil}))
	}
	return rows
}
