package snowflake

// Only GET_DDL shows a role that an object has a policy or a tag on which the role has no privilege.
// POLICY_REFERENCES gives such a role no rows, and DESCRIBE leaves out all but masking policies that were set directly.

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/warehouse"
)

// ddl is what GET_DDL says of a table or a view.
type ddl struct {
	hasPolicyOrTag, isTransient, isSecure bool
	columns                               []string
	// query is a view's.
	query string
}

// readDDL returns nil if there is no such object.
func (b *backend) readDDL(ctx context.Context, object warehouse.Object) (*ddl, error) {
	var text string
	query := fmt.Sprintf("SELECT GET_DDL('%s', %s)", warehouse.Kind(object.IsView), literal(object.SQL))
	switch err := b.eachRow(ctx, query, func(rows resultRows) error { return rows.Scan(&text) }); {
	case hasCode(err, codeMissing):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return parseDDL(text), nil
}

var (
	ddlToken = regexp.MustCompile(`(?s)(` + lineComment + `|/\*.*?\*/)|` + quoted + `|[\w$#]+|[(),]`)
	// WITH is a reserved word, so it tells a tag from a table or a column that is named TAG.
	policyOrTag = regexp.MustCompile(` WITH (?:\w+ ){0,3}(?:POLICY|TAG) | (?:MASKING|ACCESS|PROJECTION|AGGREGATION|JOIN|PRIVACY) POLICY | #UNKNOWN_`)
	modifiers   = regexp.MustCompile(`^.*? (?:TABLE|VIEW) `)
)

// parseDDL judges the words ahead of a view's query, and none that is in quotes.
func parseDDL(text string) *ddl {
	parsed, outline := &ddl{}, &strings.Builder{}
	depth, lists, previous := 0, 0, ""
	for _, span := range ddlToken.FindAllStringSubmatchIndex(text, -1) {
		token, isComment := text[span[0]:span[1]], span[2] >= 0
		if isComment {
			continue
		}
		if depth == 0 && strings.EqualFold(token, "AS") {
			parsed.query = strings.TrimSpace(strings.TrimRight(text[span[1]:], "; \t\r\n"))
			break
		}
		switch {
		case token == "(":
			depth++
		case token == ")" && depth == 1:
			depth, lists = 0, lists+1
		case token == ")":
			depth--
		case depth == 1 && lists == 0 && (previous == "(" || previous == ","):
			parsed.columns = append(parsed.columns, names.Bare(token))
		}
		previous = token
		if strings.ContainsAny(token[:1], `'"$`) {
			token = "QUOTED"
		}
		outline.WriteString(" " + strings.ToUpper(token))
	}
	words := outline.String() + " "
	kind := modifiers.FindString(words)
	parsed.hasPolicyOrTag = policyOrTag.MatchString(words)
	parsed.isTransient, parsed.isSecure = strings.Contains(kind, " TRANSIENT "), strings.Contains(kind, " SECURE ")
	return parsed
}
