package snowflaketest

import (
	"regexp"
	"slices"
	"strings"
)

// These are how GET_DDL shows a policy to a role that has no privilege on it.
var (
	onFirstColumn = map[Policy]string{
		Masking: " WITH MASKING POLICY #unknown_policy", Projection: " WITH PROJECTION POLICY #UNKNOWN_POLICY",
		ColumnTag: " WITH TAG (UNKNOWN_TAG='#UNKNOWN_VALUE')",
	}
	onObject = map[Policy]string{
		RowAccess: " WITH ROW ACCESS POLICY #unknown_policy\n", Aggregation: " WITH AGGREGATION POLICY #UNKNOWN_POLICY\n",
		Tag: " WITH TAG (UNKNOWN_TAG='#UNKNOWN_VALUE')\n",
	}
)

var (
	plainName = regexp.MustCompile(`^[A-Z_][A-Z0-9_$]*$`)
	modifier  = regexp.MustCompile(`^CREATE (?:OR REPLACE )?(TRANSIENT |SECURE |)`)
)

func modifierOf(create string) string { return modifier.FindStringSubmatch(create)[1] }

func quoteIfNeeded(name string) string {
	if plainName.MatchString(name) && name != "WITH" && name != "AS" { // Of the reserved words, only these could be misread.
		return name
	}
	return quote(name)
}

func (t *table) ddl(object string) string {
	columns := make([]string, len(t.columns))
	for i, column := range t.columns {
		columns[i] = "\t" + quoteIfNeeded(column.name)
		if !t.isView {
			columns[i] += " " + column.describedType()
		}
	}
	columns[0] += onFirstColumn[t.policy]
	body := "(\n" + strings.Join(columns, ",\n") + "\n)" + onObject[t.policy]
	if t.comment != "" {
		body += " COMMENT='" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(t.comment) + "'\n"
	}
	name := quoteIfNeeded(resolve(namePattern.FindAllString(object, 3)[2]))
	if t.isView {
		return "create or replace " + strings.ToLower(t.modifier) + "view " + name + body + " as " + t.query + ";"
	}
	return "create or replace " + t.modifier + "TABLE " + name + " " + body + ";"
}

func (c *call) getDDL(groups []string) (map[string]any, error) {
	name := unescape(groups[1])
	table, err := c.catalog.table(name)
	if err != nil {
		return nil, err
	}
	found := texts("GET_DDL")
	found.rows = [][]*string{{new(table.ddl(name))}}
	return c.encode(found), nil
}

// policyReferences counts none, since Snowflake shows a role only the policies that it owns or may apply.
func (c *call) policyReferences(groups []string) (map[string]any, error) {
	_, err := c.catalog.table(unescape(groups[0]))
	return c.encode(result{columns: []resultColumn{{"COUNT(*)", "BIGINT"}}, rows: [][]*string{{new("0")}}}), err
}

// DDL returns what GET_DDL gives the role for a table or a view.
func (s *Server) DDL(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catalog.tables[name].ddl(name)
}

// InTimeTravel names the dropped tables whose rows the account still keeps, and bills.
func (s *Server) InTimeTravel() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.catalog.inTimeTravel)
}
