package postgres

// This file proves that a relation's rows follow from the rows of some tables, their definitions and the session's settings alone.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// describeRelations takes in partitions and children. Any change of a row of the catalog gives it another xmin.
const describeRelations = `
WITH RECURSIVE family(oid) AS (
  SELECT unnest($1::oid[]) UNION SELECT i.inhrelid FROM family f JOIN pg_inherits i ON i.inhparent = f.oid
)
SELECT c.oid, n.nspname, c.relname, c.reltype, r.ev_action, c.oid = ANY ($1::oid[]),
  CASE WHEN c.oid < 16384 THEN 'part of the catalog'
    WHEN c.relkind = 'f' THEN 'a foreign table'
    WHEN c.relkind = 'S' THEN 'a sequence'
    WHEN c.relrowsecurity THEN 'under row security'
    WHEN c.relkind IN ('r', 'm') AND c.relam <> (SELECT oid FROM pg_am WHERE amname = 'heap') THEN 'not stored as a heap'
  END,
  has_schema_privilege(n.oid, 'USAGE'), has_table_privilege(c.oid, 'SELECT'), current_user,
  concat_ws(' ', c.oid, c.xmin, c.relfilenode, r.xmin, ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = c.oid ORDER BY attnum),
    ARRAY(SELECT xmin FROM pg_attrdef WHERE adrelid = c.oid ORDER BY adnum), ARRAY(SELECT xmin FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhparent))
FROM family JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_rewrite r ON r.ev_class = c.oid AND r.ev_type = '1' AND c.relkind = 'v'
ORDER BY c.oid`

// isPure is true for a function p that is built in, and that depends on nothing but its arguments and the settings in describeSession.
// The stable ones are named, since the catalog marks those that read the clock alike. A time with a zone takes today's offset.
const isPure = `(p.oid < 16384 AND p.pronamespace = 'pg_catalog'::regnamespace AND p.proname !~ '^pg_' AND (p.provolatile = 'i' OR p.provolatile = 's'
  AND NOT 'timetz'::regtype::oid = ANY (p.proargtypes::oid[] || p.prorettype) AND p.proname ~ ('^(' ||
    'date_trunc|date_part|extract|to_char|to_date|to_timestamp|to_number|make_timestamptz|timezone|overlaps|generate_series|in_range|' ||
    'date|time|timestamp|timestamptz|money|numeric|(date|timestamp|timestamptz)_(eq|ne|lt|le|gt|ge|cmp)_(date|timestamp|timestamptz)|' ||
    'timestamptz_(pl|mi)_interval|interval_pl_timestamptz|concat|concat_ws|format|anytextcat|textanycat|array_to_string|length|' ||
    'quote_literal|quote_nullable|convert_from|convert_to|to_jsonb?|(row|array)_to_json|jsonb?_(build_object|build_array|agg|object_agg))$')))`

// describeTypes finds each type within those that are used, and names the first that cannot be vouched for.
// Text that is parsed as a time may say "now", the reg types print names from the catalog, and to_json calls a user's cast.
const describeTypes = `
WITH RECURSIVE used(oid) AS (
  SELECT unnest($1::oid[])
  UNION
  SELECT part FROM used JOIN pg_type t USING (oid), unnest(ARRAY[t.typbasetype, t.typelem]
    || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0) || ARRAY(SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)) part
  WHERE part <> 0
)
SELECT coalesce(
    (SELECT min('the function ' || p.oid::regproc) FROM pg_proc p WHERE p.oid = ANY ($2::oid[]) AND NOT ` + isPure + `),
    (SELECT min('the operator ' || oid::regoperator) FROM pg_operator WHERE oid = ANY ($3::oid[]) AND oid >= 16384),
    (SELECT min('a cast of text to ' || oid::regtype) FROM pg_type WHERE oid = ANY ($4::oid[])
      AND NOT (typtype = 'e' OR oid < 16384 AND (typcategory IN ('S', 'B', 'I') OR typname ~ '^(int[248]|float[48]|numeric|uuid|jsonb?|bytea|interval)$'))),
    min('the type ' || t.oid::regtype) FILTER (WHERE t.oid < 16384 AND t.typname ~ '^(reg|aclitem)'
      OR EXISTS (SELECT FROM pg_cast WHERE oid >= 16384 AND castsource = t.oid AND casttarget = 'json'::regtype))),
  string_agg(concat_ws(' ', t.oid, t.xmin, ARRAY(SELECT xmin FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid),
    ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = t.typrelid ORDER BY attnum)), ' ' ORDER BY t.oid),
  ` + describeSession + `
FROM used JOIN pg_type t USING (oid)`

const describeSession = `concat_ws(' ', version(), current_user, ARRAY(SELECT current_setting(name) FROM unnest(ARRAY[
  'TimeZone', 'timezone_abbreviations', 'DateStyle', 'IntervalStyle', 'lc_monetary', 'lc_numeric', 'lc_time', 'extra_float_digits', 'bytea_output',
  'xmlbinary', 'client_encoding', 'search_path', 'array_nulls', 'transform_null_equals', 'standard_conforming_strings']) name))`

// inputSearch walks from a relation to all that is under it.
type inputSearch struct {
	source *Source
	uses   treeUses
	inputs source.Inputs
	// definitions has a text for each part of the catalog that the rows depend on.
	definitions []string
}

// Inputs implements source.Versioned.
func (s *snapshot) Inputs(ctx context.Context) (source.Inputs, error) {
	search := &inputSearch{source: s.source}
	refusal, err := s.source.attempt(ctx, func() error { return search.run(ctx, s) })
	switch {
	case err != nil:
		return source.Inputs{}, s.source.explain(ctx, err, s.relation)
	case refusal != nil:
		return source.Inputs{Obstacle: fmt.Sprintf("its definition cannot be read (%v)", s.source.describeError(refusal, catalogOfRelations))}, nil
	case search.inputs.Obstacle == "" && search.inputs.Grants != nil:
		search.inputs.Obstacle = "the login may not read all the tables under it"
	case search.inputs.Obstacle != "":
		search.inputs.Grants = nil // They would not help.
	}
	search.inputs.Definitions = strings.Join(search.definitions, "\n")
	return search.inputs, nil
}

func (i *inputSearch) run(ctx context.Context, of *snapshot) error {
	// The planner takes the recursive queries for long ones, and would compile them. The setting ends with the attempt.
	root, err := i.source.query(ctx, "SELECT $1::regclass::oid, set_config('jit', 'off', true)", quote(of.relation))
	if err != nil {
		return err
	}
	i.uses.relations.add(root[0][0])
	for done := 0; done < len(i.uses.relations) && i.inputs.Obstacle == ""; {
		next := i.uses.relations[done:]
		done = len(i.uses.relations)
		if err := i.addRelations(ctx, next, root[0][0]); err != nil {
			return err
		}
	}
	if i.inputs.Obstacle == "" {
		i.inputs.Obstacle, err = of.conditionObstacle(ctx)
	}
	if i.inputs.Obstacle != "" || err != nil {
		return err
	}
	rows, err := i.source.query(ctx, describeTypes, i.uses.types.array(), i.uses.functions.array(), i.uses.operators.array(), i.uses.parsedTypes.array())
	if err != nil {
		return err
	}
	if unknown := rows[0][0]; unknown != "" {
		i.inputs.Obstacle = "it uses " + unknown + ", whose result may change while the tables do not"
	}
	i.definitions = append(i.definitions, rows[0][1:]...)
	return nil
}

func (i *inputSearch) addRelations(ctx context.Context, relations oids, root string) error {
	rows, err := i.source.query(ctx, describeRelations, relations.array())
	for _, row := range rows {
		oid, relation, rowType, tree, isNamed, kind := row[0], names.Relation{Schema: row[1], Name: row[2]}, row[3], row[4], row[5] == "t", row[6]
		inReach, mayRead, role := row[7] == "t", row[8] == "t", row[9]
		i.definitions = append(i.definitions, row[10])
		if oid == root {
			i.uses.types.add(rowType)
		}
		switch {
		case kind != "":
			i.inputs.Obstacle = fmt.Sprintf("%s is %s", relation, kind)
		case tree != "":
			if unknown := i.uses.add(tree); unknown != "" {
				i.inputs.Obstacle = fmt.Sprintf("%s uses %s", relation, unknown)
			}
		case isNamed: // A partition or a child is read through its parent.
			i.inputs.Tables = append(i.inputs.Tables, quote(relation))
			i.need(inReach, grantUsage(relation.Schema, role))
			i.need(mayRead, fmt.Sprintf("GRANT SELECT ON %s TO %s", quote(relation), names.Quote(role)))
		}
	}
	return err
}

func (i *inputSearch) need(has bool, grant string) {
	if !has && !slices.Contains(i.inputs.Grants, grant) {
		i.inputs.Grants = append(i.inputs.Grants, grant)
	}
}

// rowVersions stands for each row by where it is, and by the transaction that wrote it. A row that moves to another partition
// gets a new xmin, so the table need not be part of that. An xid has no cast to a number but by text, which is slower than the array.
const rowVersions = "SELECT sum(hashtidextended(ctid, hash_array_extended(ARRAY[xmin], 0))) FROM "

// RowVersions implements source.Versioned.
func (s *snapshot) RowVersions(ctx context.Context, table string) (versions, obstacle string, err error) {
	refusal, err := s.source.attempt(ctx, func() error {
		rows, err := s.source.query(ctx, rowVersions+table)
		if err != nil {
			return err
		}
		versions = rows[0][0]
		return s.checkNotRewritten(ctx)
	})
	switch {
	case err != nil:
		return "", "", s.source.explain(ctx, err, s.relation)
	case fault.Reason(refusal) != "": // The snapshot has not held.
		return "", "", refusal
	case refusal != nil:
		return "", fmt.Sprintf("the row versions of %s cannot be read (%v)", table, refusal), nil
	}
	return versions, "", nil
}
