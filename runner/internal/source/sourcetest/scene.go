package sourcetest

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sqldb"
)

// Relation is a table or a view of a Scripted server.
type Relation struct {
	Name    string
	Kind    source.Kind
	Columns []Column
	// Result has its rows.
	Result
	// Indexes are its unique ones, as rows of a name, a column, and whether that may be NULL.
	Indexes [][]string
	// Definition is a view's SQL, and Reads has the keys of the views under it.
	Definition string
	Reads      []string
	// Hidden keeps it out of the catalog.
	Hidden bool
	// Refusal fails every query of it, and InSnapshot those that read it from a snapshot.
	Refusal, InSnapshot error
}

// Column is a column of a Relation.
type Column struct {
	Name string
	Type
}

// Part stands for a value of some length, of which the driver gives only a part, or nil.
type Part struct {
	Given  driver.Value
	Length int
}

func (s Script) row(text string) (row []driver.Value) {
	for cell := range strings.SplitSeq(text, "|") {
		if n, err := strconv.Atoi(cell); err == nil {
			row = append(row, s.Number(n))
		} else if cell == Null {
			row = append(row, nil)
		} else {
			row = append(row, cell)
		}
	}
	return row
}

func newScene(s Script, types []Type) map[string]*Relation {
	number := func(name string) Column { return Column{s.Spell(name), s.Integer} }
	parts := []Column{number("id"), {s.Spell("code"), s.Text}, number("bin"), number("slot"), {s.Spell("note"), s.Text}}
	var rows [][]driver.Value
	for _, text := range Rows {
		rows = append(rows, s.row(text))
	}
	n, seven := []Column{number("n")}, [][]driver.Value{s.row("7")}

	scene := map[string]*Relation{
		"parts": {Kind: source.Table, Columns: parts, Result: Result{Rows: rows}, Indexes: [][]string{
			{"1", s.Spell("id"), "0"}, {"2", s.Spell("bin"), "0"}, {"2", s.Spell("slot"), "0"}, {"3", s.Spell("note"), "1"},
		}},
		"stock":   {Columns: parts, Result: Result{Rows: rows}, Definition: "SELECT * FROM stock_rows"},
		"moments": s.moments(),
		"odd":     {Name: OddName, Columns: []Column{{OddName, s.Integer}}, Result: Result{Rows: seven}},
		"secret":  {Columns: n, Hidden: true},
		"broken":  {Columns: n, Refusal: s.Broken},
		"failing": {Columns: n, Result: Result{Rows: seven, Then: s.Arithmetic}},
		"endless": {Columns: n, Result: Result{Rows: seven, Endless: true}},
		"slow":    {Columns: n, Result: Result{Hangs: true}},
	}
	for i, each := range types {
		table := &Relation{Kind: source.Table, Columns: []Column{number("id"), {s.Spell("v"), each}}}
		for id, v := range append(each.Values, Value{}) {
			table.Rows = append(table.Rows, []driver.Value{s.Number(id), v.Driver})
		}
		scene[TableOf(i)] = table
	}
	for name, relation := range scene {
		relation.Name, relation.Kind = cmp.Or(relation.Name, s.Spell(name)), cmp.Or(relation.Kind, source.View)
	}
	return scene
}

// moments has its times as they are compared, and not as a driver would give them. The contract selects none of them.
func (s Script) moments() *Relation {
	table := &Relation{Kind: source.Table, Columns: []Column{
		{s.Spell("id"), s.Integer}, {s.Spell("bin"), s.Integer}, {s.Spell("n"), s.Integer},
		{s.Spell("on_day"), s.Date}, {s.Spell("at_time"), s.Timestamp}, {s.Spell("at_instant"), s.Instant},
	}}
	for i := range 3 {
		at := boundTime.Add(time.Duration(i-1) * time.Millisecond)
		table.Rows = append(table.Rows, []driver.Value{s.Number(i + 1), s.Number(i/2 + 1), s.Number(int(boundNumber) + i - 1), boundDay.AddDate(0, 0, i-1), at, at})
	}
	table.Rows = append(table.Rows, []driver.Value{s.Number(4), s.Number(2), nil, nil, nil, nil})
	return table
}

var (
	windowQuery   = regexp.MustCompile(`^(.*) (?:WHERE|AND) \(.(\w+).(?: >= (.*?))?(?: AND .\w+.)?(?: < (.*?))?( OR .\w+. IS NULL)?\)$`)
	extremesQuery = regexp.MustCompile(`^SELECT .*?MIN\(.(\w+).\).*MAX\(.\w+.\)`)
	timeLiteral   = regexp.MustCompile(`'(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d))?`)
	valueQuery    = regexp.MustCompile(`^WITH (.*?) AS \(SELECT .*? (FROM .*?)\)(?:, few AS \(SELECT \* FROM (\w+)\))? ` +
		`SELECT \(SELECT (\S+) FROM ([\w.]+)(?: WHERE id = (\d+))?\)(?: FROM DUAL)?$`)
	countQuery = regexp.MustCompile(`(?s)^SELECT COALESCE.* AS vs_null (FROM .*) GROUP BY (.*)\) vs_keys$`)
	fromClause = regexp.MustCompile(`(?s)FROM (.*?)(?: WITH \(NOEXPAND\))?(?: WHERE (1 = 0)?(?: AND )?(?:\((\w+) = '?(.*?)'?\))?)?$`)
)

// evaluate answers the queries that sqldb makes of a relation, with a where of one comparison.
func (s *Scripted) evaluate(conn *scriptedConn, statement string) (Result, error) {
	if query := valueQuery.FindStringSubmatch(statement); query != nil {
		return s.value(conn, query[1], query[2], query[4], cmp.Or(query[3], query[5]), query[6])
	}
	from, groups := statement, ""
	window := windowQuery.FindStringSubmatch(statement)
	if window != nil {
		from = window[1]
	}
	if count := countQuery.FindStringSubmatch(statement); count != nil {
		from, groups = count[1], count[2]
	}
	clause := fromClause.FindStringSubmatch(from)
	if clause == nil || s.Find(clause[1]) == nil {
		return Result{}, fmt.Errorf("the script does not know the statement %q", statement)
	}
	relation := s.Find(clause[1])
	selected, result := strings.TrimSuffix(from, clause[0]), relation.Result
	switch {
	case relation.Refusal != nil:
		return Result{}, relation.Refusal
	case clause[2] != "":
		result = Result{}
	case conn.hasSnapshot && relation.InSnapshot != nil:
		return Result{}, relation.InSnapshot
	case conn.hasSnapshot && conn.moment != nil:
		result.Rows = conn.moment
	case conn.hasSnapshot:
		conn.moment = result.Rows
	}
	if name := clause[3]; name != "" {
		i := relation.position(name)
		if i < 0 {
			return Result{}, s.NoColumn(name)
		}
		result.Rows = slices.DeleteFunc(slices.Clone(result.Rows), func(row []driver.Value) bool { return fmt.Sprint(row[i]) != clause[4] })
	}
	if window != nil {
		i := relation.position(window[2])
		result.Rows = slices.DeleteFunc(slices.Clone(result.Rows), func(row []driver.Value) bool {
			if row[i] == nil {
				return window[5] == ""
			}
			return window[3] != "" && below(row[i], window[3]) || window[4] != "" && !below(row[i], window[4])
		})
	}
	switch extremes := extremesQuery.FindStringSubmatch(selected); {
	case extremes != nil:
		return s.extremes(result, relation.position(extremes[1])), nil
	case groups != "":
		return s.count(relation, result, groups), nil
	case selected == "SELECT * ":
		return result, nil
	}
	return s.project(relation, result, selected), nil
}

func (r *Relation) position(name string) int {
	return slices.IndexFunc(r.Columns, func(column Column) bool { return strings.EqualFold(column.Name, name) })
}

// extremes is for a column of whole numbers.
func (s *Scripted) extremes(all Result, position int) Result {
	var numbers []int
	for _, row := range all.Rows {
		if row[position] != nil {
			numbers = append(numbers, sqldb.Number(fmt.Sprint(row[position])))
		}
	}
	row := make([]driver.Value, 2)
	if numbers != nil {
		row[0], row[1] = s.Number(slices.Min(numbers)), s.Number(slices.Max(numbers))
	}
	return Result{Types: []string{s.Integer.DriverType, s.Integer.DriverType}, Rows: [][]driver.Value{row}}
}

func below(v driver.Value, literal string) bool {
	if at, isTime := v.(time.Time); isTime {
		parts := timeLiteral.FindStringSubmatch(literal)
		return at.Format(time.DateTime) < parts[1]+" "+cmp.Or(parts[2], "00:00:00")
	}
	return sqldb.Number(fmt.Sprint(v)) < sqldb.Number(literal)
}

// value answers a user's query for COUNT(*) or for one column, of all rows or of the one with an id.
func (s *Scripted) value(conn *scriptedConn, alias, aliased, selected, from, id string) (Result, error) {
	relation, traits := s.Relations[from[strings.LastIndex(from, ".")+1:]], s.Dialect().Traits()
	if traits.Quote(s.Spell(from)) != alias {
		aliased = "FROM " + traits.Qualify(names.Relation{Schema: s.SceneSchema, Name: relation.Name})
	}
	all, err := s.evaluate(conn, "SELECT * "+aliased)
	rows := slices.DeleteFunc(slices.Clone(all.Rows), func(row []driver.Value) bool { return id != "" && fmt.Sprint(row[0]) != id })
	one := func(of Type, v driver.Value) (Result, error) {
		return Result{Types: []string{of.DriverType}, Rows: [][]driver.Value{{v}}}, nil
	}
	switch i := relation.position(selected); {
	case err != nil:
		return Result{}, err
	case selected == "COUNT(*)":
		return one(s.Integer, s.Number(len(rows)))
	case i < 0:
		return Result{}, s.NoColumn(selected)
	case len(rows) > 1:
		return Result{}, s.ManyRows
	case len(rows) == 0:
		return one(relation.Columns[i].Type, nil)
	default:
		return one(relation.Columns[i].Type, rows[0][i])
	}
}

func (s *Scripted) project(relation *Relation, all Result, selected string) Result {
	result := Result{Rows: make([][]driver.Value, len(all.Rows)), Then: all.Then, Endless: all.Endless, Hangs: all.Hangs}
	add := func(typeName string, i int, give func(driver.Value) driver.Value) {
		result.Types = append(result.Types, typeName)
		for n, row := range all.Rows {
			var given driver.Value
			if row[i] != nil {
				given = give(row[i])
			}
			result.Rows[n] = append(result.Rows[n], given)
		}
	}
	quote := s.Dialect().Traits().Quote
	for i, column := range relation.Columns {
		if strings.Contains(selected, quote(column.Name)) {
			add(column.DriverType, i, func(v driver.Value) driver.Value {
				if part, ok := v.(Part); ok {
					return part.Given
				}
				return v
			})
		}
	}
	_, measured, _ := strings.Cut(selected, "LENGTH(")
	for i, column := range relation.Columns {
		if strings.Contains(measured, quote(column.Name)) {
			add(s.Integer.DriverType, i, func(v driver.Value) driver.Value { return s.Number(lengthOf(v)) })
		}
	}
	return result
}

func lengthOf(v driver.Value) int {
	switch v := v.(type) {
	case Part:
		return v.Length
	case []byte:
		return len(v)
	}
	return len([]rune(v.(string)))
}

// count groups a bare text column as a collation would, without case or trailing spaces.
func (s *Scripted) count(relation *Relation, all Result, groups string) Result {
	quote, keys, nulls := s.Dialect().Traits().Quote, map[string]bool{}, 0
	for _, row := range all.Rows {
		var key []any
		for i, column := range relation.Columns {
			if text, isText := row[i].(string); isText && slices.Contains(strings.Split(groups, ", "), quote(column.Name)) {
				key = append(key, strings.ToLower(strings.TrimRight(text, " ")))
			} else if strings.Contains(groups, quote(column.Name)) {
				key = append(key, row[i])
			}
		}
		keys[fmt.Sprintf("%q", key)] = true
		if slices.Contains(key, nil) {
			nulls++
		}
	}
	return Result{
		Types: slices.Repeat([]string{s.Integer.DriverType}, 3), Hangs: all.Hangs,
		Rows: [][]driver.Value{{s.Number(len(all.Rows)), s.Number(len(keys)), s.Number(nulls)}},
	}
}
