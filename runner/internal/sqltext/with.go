package sqltext

import (
	"regexp"
	"strings"
)

const definition = `\w+(?:\s*\( *\)\s*|\s+)as\s*\( *\)`

var (
	// withClause is for an outline. It admits nothing but definitions, since they end up outside the parentheses.
	withClause = regexp.MustCompile(`(?i)^with\s+(recursive\s+)?(` + definition + `(?:\s*,\s*` + definition + `)*)\s*(select)\b`)
	plainWord  = regexp.MustCompile(`^\w+$`)
)

// ValueWith returns a statement for the one value of a Query, ahead of which is a definition such as "v AS (SELECT ...)". The query's
// own WITH clause joins that, since SQL Server allows none in a subquery, and in MariaDB one there cannot see the definition.
func (s Syntax) ValueWith(first, query string) string {
	if at := withClause.FindStringSubmatchIndex(s.outline(query)); at != nil {
		first += ", " + query[at[4]:at[5]]
		if at[2] >= 0 {
			first = "RECURSIVE " + first
		}
		query = query[at[6]:]
	}
	return "WITH " + first + " SELECT (" + query + ")"
}

// NestsWith reports whether ValueWith leaves a WITH clause in a subquery.
func (s Syntax) NestsWith(query string) bool {
	tokens := s.token.FindAllString(s.ValueWith("", query), -1)
	for i, token := range tokens[1:] {
		if tokens[i] == "(" && strings.EqualFold(token, "with") {
			return true
		}
	}
	return false
}

// outline returns text of the same length, with spaces for all that is in parentheses, and a word for each string or odd name.
func (s Syntax) outline(text string) string {
	outline, depth, opened := []byte(text), 0, 0
	for _, span := range s.token.FindAllStringIndex(text, -1) {
		switch token := text[span[0]:span[1]]; {
		case token == "(":
			depth++
			if depth == 1 {
				opened = span[1]
			}
		case token == ")":
			depth--
			if depth == 0 {
				copy(outline[opened:], strings.Repeat(" ", span[0]-opened))
			}
		case !plainWord.MatchString(token):
			copy(outline[span[0]:], strings.Repeat("x", len(token)))
		}
	}
	return string(outline)
}
