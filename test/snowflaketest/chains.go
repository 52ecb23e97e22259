package snowflaketest

import (
	"regexp"
	"strings"
)

var (
	separators         = regexp.MustCompile(`(?s)` + textValue + `|` + quotedName + `|\$\$.*?\$\$|(?:--|//)[^\r\n]*|/\*.*?\*/|[();]|->>`)
	parenthesizedQuery = regexp.MustCompile(`(?is)^\(((?:select|with)\b.*)\)$`)
)

// split returns a request's statements. Those that ->> chains count as one, so MULTI_STATEMENT_COUNT does not stop them.
func (l *login) split(text string) (statements []string, err error) {
	text = strings.TrimRight(text, "; \t\r\n")
	depth, start, count := 0, 0, 1
	for _, span := range separators.FindAllStringIndex(text, -1) {
		switch token := text[span[0]:span[1]]; token {
		case "(":
			depth++
		case ")":
			depth--
		case ";", "->>":
			if depth > 0 {
				return nil, refuse(codeSyntax, "SQL compilation error: syntax error: unexpected '%s'.", token)
			}
			if token == ";" {
				count++
			}
			statements, start = append(statements, strings.TrimSpace(text[start:span[0]])), span[1]
		}
	}
	if want := l.number("MULTI_STATEMENT_COUNT"); want != 0 && count != want {
		return nil, refuse(codeStatementCount, "Actual statement count %d did not match the desired statement count %d.", count, want)
	}
	return append(statements, strings.TrimSpace(text[start:])), nil
}

// unwrap takes a query out of its parentheses. No other statement may have any.
func unwrap(statement string) string {
	if match := parenthesizedQuery.FindStringSubmatch(statement); match != nil {
		return match[1]
	}
	return statement
}
