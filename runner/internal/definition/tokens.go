package definition

import (
	"regexp"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
)

type class int

const (
	sign class = iota
	word
	quotedName
	literal
	// group is all that is in a pair of parentheses, or in an array's brackets.
	group
)

type token struct {
	class class
	// text is folded, and has no quotes.
	text  string
	inner []token
}

// is reports whether the token is one of some keywords or signs.
func (t token) is(texts ...string) bool {
	return (t.class == word || t.class == sign) && slices.Contains(texts, t.text)
}

func (t token) isName() bool  { return t.class == word || t.class == quotedName }
func (t token) isGroup() bool { return t.class == group }

func (t token) isQuery() bool {
	first := at(t.inner, 0)
	return first.is("select", "with") || first.isGroup() && (len(t.inner) == 1 || t.inner[1].is(setOperators...)) && first.isQuery()
}

// at returns an empty token beyond either end.
func at(tokens []token, i int) token {
	if i < 0 || i >= len(tokens) {
		return token{}
	}
	return tokens[i]
}

func from(tokens []token, i int) []token { return tokens[min(i, len(tokens)):] }

// cut divides tokens at the first of some keywords or signs, which it drops.
func cut(tokens []token, separators ...string) (before, after []token) {
	for i, t := range tokens {
		if t.is(separators...) && (t.text != "from" || !at(tokens, i-1).is("distinct")) && (t.text != "group" || !at(tokens, i-1).is("within")) {
			return tokens[:i], tokens[i+1:]
		}
	}
	return tokens, nil
}

func split(tokens []token, separators ...string) (parts [][]token) {
	for len(tokens) > 0 {
		var part []token
		part, tokens = cut(tokens, separators...)
		parts = append(parts, part)
	}
	return parts
}

const comment = `--[^\n]*|/\*.*?\*/`

// newLexer has a group for comments, one for strings, one for quoted names and one for words.
func newLexer(texts, quotedNames string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)(` + comment + `)|(` + texts + `)|((?:"[^"]*")+|` + quotedNames + `)|([\pL\pN\pM_@#$]+)|\S`)
}

var (
	backticks = "(?:`[^`]*`)+"
	// standardLexer is for PostgreSQL and Oracle, of which the second has strings such as q'[it's]'.
	standardLexer    = newLexer(`[nN]?[qQ]'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|!.*?!|#.*?#)'|(?:'[^']*')+`, backticks)
	mysqlLexer       = newLexer(`(?:'(?:[^'\\]|\\.)*')+`, backticks)
	transactSQLLexer = newLexer(`(?:'[^']*')+`, `\[(?:[^\]]|\]\])*\]`)

	isTransactSQL = regexp.MustCompile(`(?is)^(?:[\s;]|--[^\n]*\n|/\*.*?\*/)*(?:create|alter)\s`).MatchString
)

// lexerFor knows MySQL by the alias in backticks that it gives every column.
func lexerFor(text string) *regexp.Regexp {
	switch {
	case isTransactSQL(text):
		return transactSQLLexer
	case strings.Contains(text, " AS `"):
		return mysqlLexer
	}
	return standardLexer
}

// tokenize drops comments, and any group that is left open.
func tokenize(text string) []token {
	open := [][]token{nil}
	for _, match := range lexerFor(text).FindAllStringSubmatch(text, -1) {
		next := token{text: names.Fold(match[0])}
		switch last := len(open) - 1; {
		case match[1] != "":
			continue
		case match[2] != "":
			next.class, next.text = literal, strings.Trim(next.text, "'")
		case match[3] != "":
			next.class, next.text = quotedName, names.Bare(next.text)
		case match[4] != "":
			next.class = word
		case next.is("(", "["):
			open = append(open, nil)
			continue
		case next.is(")", "]") && last > 0:
			next, open = token{class: group, inner: open[last]}, open[:last]
		}
		open[len(open)-1] = append(open[len(open)-1], next)
	}
	return open[0]
}
