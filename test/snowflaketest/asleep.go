package snowflaketest

// This file has what needs no virtual warehouse.

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// formsOfMetadata need no warehouse, as far as Snowflake's documentation and other reports go. All others are taken to need one.
var formsOfMetadata = []string{
	"show", "describe", "ddl", "signatures", "count", "put", "get", "remove", "comment",
	"create schema", "create stage", "create log", "create table", "create staged", "drop table",
}

// Wakes reports whether the statement needs the virtual warehouse.
func (s Statement) Wakes() bool { return !slices.Contains(formsOfMetadata, s.Form) }

// change is a commit to a table's rows. by is nil for one behind the protocol's back.
type change struct {
	at int
	by *login
}

// lastChange returns the last commit that a login is sure to see.
func (t *table) lastChange(seenBy *login) (at int) {
	for _, each := range t.changes {
		if each.at <= seenBy.began || each.by == seenBy {
			at = each.at
		}
	}
	return at
}

var onlyReads = regexp.MustCompile(`(?i)^\s*(?:select|from|with|describe)\b`)

// notePeek takes every table that some statements name as changed, unless they only read.
func (s *Server) notePeek(statements string) {
	if onlyReads.MatchString(statements) {
		return
	}
	s.clock++
	words := namePattern.FindAllString(strings.ToUpper(statements), -1)
	for name, table := range s.catalog.tables {
		own := namePattern.FindAllString(name, 3)[2]
		if slices.Contains(words, own) || slices.Contains(words, resolve(own)) {
			table.changes = append(table.changes, change{at: s.clock})
		}
	}
}

var signatureOf = regexp.MustCompile(`SYSTEM\$LAST_CHANGE_COMMIT_TIME\((` + textValue + `)\), GET_DDL\('\w+', (` + textValue + `)\)`)

func (c *call) signatures([]string) (map[string]any, error) {
	found := result{rows: make([][]*string, 1)}
	for _, match := range signatureOf.FindAllStringSubmatch(c.SQL, -1) {
		changed, err := c.catalog.table(unescape(match[1]))
		if err != nil {
			return nil, err
		}
		defined, err := c.catalog.table(unescape(match[2]))
		if err != nil {
			return nil, err
		}
		found.columns = append(found.columns, resultColumn{"CHANGED", "BIGINT"}, resultColumn{"DDL", "VARCHAR"})
		found.rows[0] = append(found.rows[0], new(strconv.Itoa(changed.lastChange(c.login))), new(defined.ddl(unescape(match[2]))))
	}
	return c.encode(found), nil
}

func (c *call) comment(groups []string) (map[string]any, error) {
	table, err := c.catalog.table(groups[0])
	if err != nil {
		return nil, err
	}
	table.comment = unescape(groups[1])
	return status()
}
