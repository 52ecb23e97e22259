package oracle

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sijms/go-ora/v2/network"

	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// script is Oracle as go-ora shows it.
type script struct {
	*sourcetest.Scripted
	characterSet, role string
	options            sessionOptions
	// locale is the row of aboutLocale.
	locale []driver.Value
	// change is the SCN, which rises whenever it is asked for.
	change int
}

func serverError(code int, message string) error {
	err := network.NewOracleError(code)
	err.ErrMsg = fmt.Sprintf("ORA-%05d: %s\n", code, message)
	return err
}

func newScript() *script {
	s := &script{characterSet: "AL32UTF8", role: "PRIMARY", locale: []driver.Value{"AMERICA", "AMERICA", "+00:00"}, change: 1000}
	s.Scripted = sourcetest.NewScripted(sourcetest.Script{
		Dialect:     func() sqldb.Dialect { return &dialect{secret: "db", options: s.options} },
		SceneSchema: "SCENE",
		Spell:       strings.ToUpper,
		Integer:     typeOf("NUMBER(9)", "NUMBER|9|0", "NUMBER", ""),
		Text:        typeOf("VARCHAR2(10)", "VARCHAR2", "NCHAR", ""),
		Date:        typeOf("DATE", "", "NCHAR", ""),
		Timestamp:   typeOf("TIMESTAMP(3)", "TIMESTAMP(3)||3", "NCHAR", ""),
		Instant:     typeOf("TIMESTAMP(3) WITH TIME ZONE", "TIMESTAMP(3) WITH TIME ZONE||3", "NCHAR", ""),
		Number:      func(n int) driver.Value { return strconv.Itoa(n) },
		Catalog:     s.catalog,
		Begin: func(options driver.TxOptions) (bool, error) {
			if options != (driver.TxOptions{}) {
				return false, errors.New("only the default transaction is supported")
			}
			return false, nil
		},
		Freeze:     "SET TRANSACTION READ ONLY",
		Broken:     serverError(4063, `view "SCENE.BROKEN" has errors`),
		Arithmetic: serverError(1476, "divisor is equal to zero"),
		ManyRows:   serverError(1427, "single-row subquery returns more than one row"),
		NoColumn:   func(name string) error { return serverError(904, `"`+strings.ToUpper(name)+`": invalid identifier`) },
	}, values)
	s.Relations["attachments"] = &sourcetest.Relation{Name: "ATTACHMENTS", Kind: source.Table, Columns: []sourcetest.Column{
		{Name: "ID", Type: s.Integer}, {Name: "ATTACHED", Type: typeOf("BFILE", "", "OCIFileLocator", "")},
	}}
	return s
}

func (s *script) catalog(statement string, args []driver.Value) (result sourcetest.Result, known bool) {
	add := func(row ...driver.Value) { result.Rows = append(result.Rows, row) }
	switch statement {
	case "ROLLBACK":
	case aboutSession:
		add("READER", s.characterSet, s.role)
	case aboutLocale:
		add(s.locale...)
	case anyTable, "SELECT SYS_CONTEXT('USERENV', 'SID') FROM DUAL":
		add("7")
	case currentPosition:
		s.change++
		add("4711", strconv.Itoa(s.change), "20300101120000")
	case viewDefinition, materializedDefinition:
		relation := s.Find(args[1].(string))
		if relation.Kind == map[string]source.Kind{viewDefinition: source.View, materializedDefinition: source.MaterializedView}[statement] {
			add(relation.Definition)
		}
	case viewsUnder:
		for _, name := range s.Find(args[1].(string)).Reads {
			add("SCENE", s.Relations[name].Name, s.Relations[name].Definition)
		}
	case borrowed:
		if args[1] == "STOCK" {
			add("TABLE", "HR", "PAY")
			add("PACKAGE", "HR", "RATES")
		}
	case listRelations:
		for _, name := range slices.Sorted(maps.Keys(s.Relations)) {
			if each := s.Relations[name]; !each.Hidden {
				add("SCENE", each.Name, string(each.Kind), "0", "0")
			}
		}
	case declaredColumns:
		for _, column := range s.Find(args[1].(string)).Columns {
			add(append([]driver.Value{column.Name}, column.Catalog...)...)
		}
	case uniqueKeys:
		// Each comes as a constraint, and again as its index.
		for _, rank := range []string{"1", "3"} {
			for _, row := range s.Find(args[1].(string)).Indexes {
				add(rank+row[0], row[1], row[2])
			}
		}
	default:
		return result, strings.HasPrefix(statement, "ALTER SESSION SET ")
	}
	return result, true
}
