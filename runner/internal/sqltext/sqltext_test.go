package sqltext_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"

	"github.com/viewsync/viewsync/runner/internal/sqltext"
)

func TestCondition(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "",
		" WHERE ; -- nothing":      "",
		"where a = 1 OR b = 2;\n":  "(a = 1 OR b = 2)",
		"whereabouts = 1":          "(whereabouts = 1)",
		"/* ) */ a = 1 -- it's (":  "(a = 1)",
		"a -/**/- 1 = 2":           "(a - - 1 = 2)",
		`a = ');--' AND "b);" = 1`: `(a = ');--' AND "b);" = 1)`,
		`a IN (E'\');', $$');$$)`:  `(a IN (E'\');', $$');$$))`,
		"a$b$ = 1":                 "(a$b$ = 1)",
	} {
		got, err := sqltext.PostgreSQL.Condition(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got)
	}
}

func TestQuery(t *testing.T) {
	for text, want := range map[string]string{
		"-- why\nSELECT 1; -- so":                "SELECT 1",
		"(select 1) union (select 1)":            "(select 1) union (select 1)",
		"WITH a AS (SELECT 1) FROM a":            "WITH a AS (SELECT 1) FROM a",
		"SELECT 'nextval', checkpoint_id FROM t": "SELECT 'nextval', checkpoint_id FROM t",
	} {
		got, err := sqltext.PostgreSQL.Query(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got)
	}
	for text, says := range map[string]string{
		"":                            "is no SELECT",
		"DELETE FROM t":               "is no SELECT",
		"selection":                   "is no SELECT",
		"SELECT s.NEXTVAL":            "uses NEXTVAL",
		`SELECT "nextval"('s')`:       `uses "nextval"`,
		"SELECT system$wait(1)":       "uses system$wait",
		"SELECT * FROM checkpoint ()": "uses checkpoint",
	} {
		_, err := sqltext.PostgreSQL.Query(text)
		require.ErrorAs(t, err, new(sqltext.Refused), text)
		require.ErrorContains(t, err, says, text)
	}
}

func TestTextThatWouldLeaveItsParentheses(t *testing.T) {
	for text, says := range map[string]string{
		"SELECT 1; SELECT 2":                   "semicolon",
		"SELECT 1), (SELECT 2":                 "did not open",
		"SELECT (1 -- )":                       "leaves a parenthesis open",
		"SELECT 'a":                            "quote or a comment open",
		"SELECT 1 /* a":                        "quote or a comment open",
		"SELECT 1 /*! , 2 */":                  "MySQL would run",
		"SELECT $a$'$a$), (SELECT $a$'$a$":     "only $$",
		"SELECT 1 AS €$$), (SELECT 1 AS €$$":   "did not open",
		"SELECT E''\n'\\''), (SELECT '\\'":     "did not open",
		"SELECT E'' --\n'\\''), (SELECT '\\'":  "did not open",
		"SELECT E'' --\n'\\'' -- ) leaves '\n": "cannot be told from a string",
	} {
		_, err := sqltext.PostgreSQL.Query(text)
		require.ErrorContains(t, err, says, text)
		_, err = sqltext.PostgreSQL.Condition(text)
		require.ErrorContains(t, err, says, text)
	}
}

var chaining = sqltext.NewSyntax(`'(?:[^'\\]|\\.)*'|(?:"[^"]*")+|\$\$.*?\$\$`, `(?:--|//)[^\r\n]*`).ChainingWith("->>")

func TestAChainOperatorIsASecondStatement(t *testing.T) {
	for _, text := range []string{"select 1 ->> drop table t", "select 1->>drop table t", "select '\\'' /* a */ ->> // b\n drop table t", "select (1 ->> 2)"} {
		for _, guard := range []func(string) (string, error){chaining.Query, chaining.Condition, chaining.Statement} {
			_, err := guard(text)
			require.ErrorContains(t, err, "holds ->>, which starts a second statement", text)
		}
	}
	for text, want := range map[string]string{
		`select '->>', "->>", $$->>$$`:      `select '->>', "->>", $$->>$$`,
		"select 1 /* ->> */ -- ->>\n// ->>": "select 1",
		"select filter(a, x -> x > 1)":      "select filter(a, x -> x > 1)",
		"show tables -/**/>> select 1;":     "show tables - >> select 1",
	} {
		got, err := chaining.Statement(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got)
	}
	_, err := sqltext.PostgreSQL.Query("select doc ->> 'a' from t")
	require.NoError(t, err)
}

func TestValueWith(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT 1": "WITH v SELECT (SELECT 1)",
		`with a as (select (')')), "b c"(n) AS (FROM a) select n`: `WITH v, a as (select (')')), "b c"(n) AS (FROM a) SELECT (select n)`,
		"WITH RECURSIVE a AS (FROM a)SELECT 1":                    "WITH RECURSIVE v, a AS (FROM a) SELECT (SELECT 1)",
		"WITH a AS (FROM v) DELETE FROM t SELECT 1":               "WITH v SELECT (WITH a AS (FROM v) DELETE FROM t SELECT 1)",
		`WITH "a AS () SELECT" AS (FROM v) SELECT 1`:              `WITH v, "a AS () SELECT" AS (FROM v) SELECT (SELECT 1)`,
	} {
		require.Equal(t, want, sqltext.PostgreSQL.ValueWith("v", query))
	}
}

func TestUnqualify(t *testing.T) {
	for query, want := range map[string]string{
		"FROM db.wh.t JOIN WH . T":   "FROM t JOIN T",
		`FROM "DB"."WH"."T"`:         `FROM "T"`,
		"SELECT wh.t.n FROM t":       "SELECT t.n FROM t",
		"FROM other.wh.t, db.else.t": "FROM other.wh.t, db.else.t",
		"FROM wh.t_history, my_wh.t": "FROM wh.t_history, my_wh.t",
		"SELECT 'wh.t', 'wh'.t":      "SELECT 'wh.t', 'wh'.t",
	} {
		require.Equal(t, want, sqltext.PostgreSQL.Unqualify(query, "DB", "WH", "T"))
	}
	require.Equal(t, "FROM a, a", sqltext.PostgreSQL.Unqualify("FROM a.a.a, a.a", "A", "A", "A"))
}

// escapes reads text as a server would, by other means than the guard's, and says how it leaves the parentheses around it.
func escapes(text string, isPostgreSQL bool) string {
	depth := 0
	for rest := text; rest != ""; {
		length := 1
		switch {
		case rest[0] == '(':
			depth++
		case rest[0] == ')' && depth > 0:
			depth--
		case rest[0] == ')' || rest[0] == ';' || strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "/*"),
			!isPostgreSQL && (strings.HasPrefix(rest, "->>") || strings.HasPrefix(rest, "//")):
			return rest
		default:
			length = tokenLength(rest, isPostgreSQL)
		}
		if length == 0 {
			return "an open quote: " + rest
		}
		rest = rest[length:]
	}
	return strings.Repeat("(", depth)
}

func tokenLength(text string, isPostgreSQL bool) int {
	isLetter := func(r rune) bool { return r == '_' || r > unicode.MaxASCII || unicode.IsLetter(r) }
	quoted := func(start int, closing string, hasEscapes bool) int {
		for i := start; i < len(text); i++ {
			switch {
			case hasEscapes && (text[i] == '\\' || strings.HasPrefix(text[i:], "''")):
				i++
			case strings.HasPrefix(text[i:], closing):
				return i + len(closing)
			}
		}
		return 0
	}
	switch {
	case isPostgreSQL && strings.HasPrefix(strings.ToLower(text), "e'"):
		return quoted(2, "'", true)
	case text[0] == '\'' || text[0] == '"':
		return quoted(1, text[:1], text[0] == '\'' && !isPostgreSQL)
	case strings.HasPrefix(text, "$$"):
		return quoted(2, "$$", false)
	case isLetter(rune(text[0])):
		return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool { return isLetter(r) || r == '$' || unicode.IsDigit(r) }))
	}
	return 1
}

func FuzzGuards(f *testing.F) {
	for _, seed := range []string{`with a as (select e'\'', "b") select $$;$$ /* ) */ -- (`, "where a ->> 'b' = (1) // c", "select 1$$ ' $$ ->> drop table t --'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "'") && regexp.MustCompile(`(?i)e'(?s:.*)'(?:\s|/\*|--)`).MatchString(text) {
			return // A string with escapes may go on, which escapes does not know.
		}
		for syntax, isPostgreSQL := range map[sqltext.Syntax]bool{sqltext.PostgreSQL: true, chaining: false} {
			for _, guard := range []func(string) (string, error){syntax.Condition, syntax.Query, syntax.Statement} {
				if kept, err := guard(text); err == nil {
					require.Empty(t, escapes(kept, isPostgreSQL), kept)
				}
			}
			if query, err := syntax.Query(text); err == nil {
				require.Empty(t, escapes(syntax.ValueWith("v AS (SELECT 1)", syntax.Unqualify(query, "d", "s", "t")), isPostgreSQL), query)
			}
		}
	})
}
