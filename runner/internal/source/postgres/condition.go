package postgres

// A task's where is stored nowhere, so PostgreSQL has no tree to show for it. It is judged by its words, and so more strictly than a view.

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/schema"
)

var (
	conditionToken = regexp.MustCompile(`(?s)(?:'[^']*')+|(?:"[^"]*")+|\d+(?:\.\d+)?|[\pL_][\pL\pN_]*|::|[-+*/<>=~!#%^&|?@]+|\S`)
	isOperator     = regexp.MustCompile(`^[-+*/<>=~!#%^&|?@]+$`).MatchString
	isNumberOrSign = regexp.MustCompile(`^(?:\d.*|::|[(),.\[\]])$`).MatchString
	// mayBeClock matches text that a time could be parsed from and that means another each day, or that hides such text behind an escape.
	mayBeClock = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:now|today|tomorrow|yesterday)(?:$|[^a-z])|\\`).MatchString

	plainWords = strings.Fields(`and or not is null true false unknown in between symmetric like ilike escape distinct from any all array
		case when then else end cast as coalesce nullif greatest least
		text varchar int integer bigint smallint numeric decimal boolean uuid interval`)
	// timeTypes may only be those of literals, since a column's text could say "now".
	timeTypes = []string{"date", "timestamp", "timestamptz"}
	// impliedOperators are those that keywords stand for.
	impliedOperators = []string{"=", "<>", "<", "<=", ">", ">=", "~~", "!~~", "~~*", "!~~*"}
)

// impureNames finds a name that could stand for a function which is not pure, in any schema and for any arguments.
// A user's operator or cast counts if a condition on the relation's columns could come to use it. Of PostgreSQL's own operators only @@ is not pure.
const impureNames = `
WITH own(oid) AS (SELECT atttypid FROM pg_attribute WHERE attrelid = $3::regclass AND attname IN (SELECT json_array_elements_text($4)))
SELECT name FROM json_array_elements_text($1) name
WHERE NOT coalesce((SELECT bool_and(` + isPure + `) FROM pg_proc p WHERE p.proname = name), false)
UNION ALL
SELECT o.oprname FROM pg_operator o JOIN pg_proc p ON p.oid = o.oprcode
WHERE o.oprname IN (SELECT json_array_elements_text($2)) AND o.oid >= 16384 AND NOT ` + isPure + `
  AND (o.oprleft < 16384 AND o.oprright < 16384 OR o.oprleft IN (TABLE own) OR o.oprright IN (TABLE own))
UNION ALL
SELECT '@@' WHERE '@@' IN (SELECT json_array_elements_text($2))
UNION ALL
SELECT 'a cast from ' || castsource::regtype FROM pg_cast
WHERE oid >= 16384 AND castfunc >= 16384 AND (castsource < 16384 AND casttarget < 16384 OR castsource IN (TABLE own))`

// conditionWords are the names in a condition that the catalog has to vouch for.
type conditionWords struct{ functions, operators, columns []string }

// readCondition returns the first word that is none of the plain ones, if any.
func readCondition(condition string, relation names.Relation, columns []schema.SourceColumn) (words conditionWords, unknown string) {
	words.operators = slices.Clone(impliedOperators)
	tokens := slices.Concat([]string{"", ""}, conditionToken.FindAllString(condition, -1), []string{""})
	for i := 2; i < len(tokens)-1; i++ {
		token, next := tokens[i], tokens[i+1]
		name := names.FoldASCII(token)
		if token[0] == '"' {
			name = names.Bare(token)
		}
		isLiteral := func(token string) bool { return strings.HasPrefix(token, "'") }
		switch {
		case isLiteral(token):
			if mayBeClock(token) {
				return words, token
			}
		case isOperator(token):
			words.operators = append(words.operators, token, strings.TrimRight(token, "+-")) // In a>-1, the minus is the number's.
		case isNumberOrSign(token), token[0] != '"' && slices.Contains(plainWords, name):
		case slices.Contains(timeTypes, name) && (isLiteral(next) || tokens[i-1] == "::" && isLiteral(tokens[i-2])):
		case tokens[i-1] == "::" || strings.EqualFold(tokens[i-1], "as") || isLiteral(next), slices.Contains(timeTypes, name) && next == "(":
			return words, token
		case next == "(":
			words.functions = append(words.functions, name)
		case next == "." && (name == relation.Name || name == relation.Schema):
		case !slices.Contains(reservedWords, names.FoldASCII(token)) && slices.ContainsFunc(columns, func(c schema.SourceColumn) bool { return c.Name == name }):
			words.columns = append(words.columns, name)
		default:
			return words, token
		}
	}
	return words, ""
}

// reservedWords start a subquery or read the session, even where a column has the same name.
var reservedWords = strings.Fields(`select table user current_user session_user system_user current_role current_catalog current_schema
	current_date current_time current_timestamp localtime localtimestamp`)

// conditionObstacle says why the rows that meet the task's where may change while the relation's do not, if they may.
func (s *snapshot) conditionObstacle(ctx context.Context) (string, error) {
	if s.condition == "" {
		return "", nil
	}
	words, unknown := readCondition(s.condition, s.relation, s.columns)
	if unknown == "" {
		rows, err := s.source.query(ctx, impureNames, jsonList(words.functions), jsonList(words.operators), quote(s.relation), jsonList(words.columns))
		if len(rows) == 0 {
			return "", err
		}
		unknown = rows[0][0]
	}
	return "its where uses " + unknown + ", which viewsync cannot vouch for", nil
}

func jsonList(all []string) string {
	text, _ := json.Marshal(append([]string{}, all...)) //nolint:errchkjson // Strings always encode.
	return string(text)
}
