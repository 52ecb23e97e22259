package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/viewsync/viewsync/internal/names"
)

// grants returns the statements that give an object's role what it lacks. Grants on some columns are enough, unless the server has refused it.
func (o object) grants(refused bool) (statements []string) {
	lacks := !o.granted && (!o.partly || refused)
	if o.byName && (lacks || !o.inReach) {
		statements = append(statements, grantUsage(o.Schema, o.role))
	}
	switch {
	case lacks && o.catalog == functions:
		statements = append(statements, fmt.Sprintf("GRANT EXECUTE ON FUNCTION %s TO %s", o.sql(), names.Quote(o.role)))
	case lacks:
		statements = append(statements, fmt.Sprintf("GRANT SELECT ON %s TO %s", o.sql(), names.Quote(o.role)))
	}
	return statements
}

func grantUsage(schema, role string) string {
	return fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s", names.Quote(schema), names.Quote(role))
}

// grantsFor returns all that a read lacks, and not only what the server has met first.
func (s *Source) grantsFor(ctx context.Context, all *usage, refusal *pgconn.PgError) (statements []string, err error) {
	explains := func(o object) bool {
		return !o.granted && hasWord(refusal.Message, o.Name) || o.byName && !o.inReach && hasWord(refusal.Message, o.Schema)
	}
	if !slices.ContainsFunc(all.objects, explains) {
		if statements, err = s.addRefused(ctx, all, refusal); err != nil {
			return nil, err
		}
	}
	for _, each := range all.objects {
		for _, statement := range each.grants(hasWord(refusal.Message, each.Name)) {
			if !slices.Contains(statements, statement) {
				statements = append(statements, statement)
			}
		}
	}
	return statements, nil
}

// addRefused adds what only the server's message shows to be used, such as a table in dynamic SQL. If that is a schema, it returns the grant.
func (s *Source) addRefused(ctx context.Context, all *usage, refusal *pgconn.PgError) (statements []string, err error) {
	role := all.objects[0].role
	for _, each := range all.objects {
		if each.catalog == functions && hasWord(refusal.Where, each.Name) {
			role = each.runsAs
		}
	}
	closed, err := s.query(ctx, "SELECT nspname FROM pg_namespace WHERE NOT has_schema_privilege($1::name, oid, 'USAGE')", role)
	for _, schema := range closed {
		if hasWord(refusal.Message, schema[0]) {
			statements = append(statements, grantUsage(schema[0], role))
		}
	}
	if err != nil || statements != nil {
		return statements, err
	}

	matches, err := s.find(ctx, namesIn(refusal.Message)...)
	if err != nil {
		return nil, err
	}
	// The message has no schema. A grant on another tenant's table of that name would give away too much.
	if slices.ContainsFunc(matches, func(each match) bool { return each.Schema != matches[0].Schema }) {
		matches = slices.DeleteFunc(matches, func(each match) bool { return !each.onPath })
	}
	for _, each := range matches {
		each.role = role
		if err := s.addUses(ctx, all, each.object); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// namesIn returns what could be a name in a message: each word, and each run of words up to its end.
func namesIn(message string) (mentions []mention) {
	words := strings.Fields(message)
	for i, word := range words {
		for _, name := range slices.Compact([]string{word, strings.Join(words[i:], " ")}) {
			mentions = append(mentions, mention{Catalog: relations, Name: name}, mention{Catalog: functions, Name: name})
		}
	}
	return mentions
}
