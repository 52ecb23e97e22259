package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/viewsync/viewsync/internal/names"
)

// The catalogs that have what a read can use.
const (
	relations = "pg_class"
	functions = "pg_proc"
)

// object is a relation or a function that a read uses.
type object struct {
	catalog, oid string
	names.Relation
	// arguments are a function's types.
	arguments string
	// role is the one whose privileges count. granted says that it has all that it needs, and partly that it may read some columns.
	role                     string
	granted, partly, inReach bool
	// runsAs is the role that runs the code, which is a view's query or a function's body. settings are a function's own.
	runsAs, code, settings string
	foreignServer          string

	// byName says that it is looked up as the read runs, which takes USAGE on its schema.
	byName bool
	// namedIn is the function whose body seems to name it, or something that uses it. The server does not record that.
	namedIn string
}

// sql is how a statement names it.
func (o object) sql() string {
	if o.catalog == functions {
		return quote(o.Relation) + "(" + o.arguments + ")"
	}
	return quote(o.Relation)
}

// usedByViews starts from one object, which a role uses. A view reads its relations as its owner, and calls its functions as that role.
const usedByViews = `
WITH RECURSIVE caller(role) AS (SELECT coalesce(nullif($3::name, ''), current_user)),
used(catalog, oid, role) AS (
  SELECT $1::regclass::oid, $2::oid, role FROM caller
  UNION
  SELECT d.refclassid, d.refobjid,
    CASE WHEN d.refclassid = 'pg_proc'::regclass
      OR (SELECT option_value::bool FROM pg_options_to_table(c.reloptions) WHERE option_name = 'security_invoker')
    THEN caller.role ELSE pg_get_userbyid(c.relowner) END
  FROM caller, used u
  JOIN pg_class c ON u.catalog = 'pg_class'::regclass AND c.oid = u.oid AND c.relkind = 'v'
  JOIN pg_rewrite r ON r.ev_class = c.oid AND r.ev_type = '1'
  JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid AND d.refobjid <> c.oid
    AND d.refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass)
)
SELECT u.catalog::regclass, u.oid, n.nspname, coalesce(c.relname, p.proname), oidvectortypes(p.proargtypes), u.role,
  coalesce(has_table_privilege(u.role, c.oid, 'SELECT'), has_function_privilege(u.role, p.oid, 'EXECUTE')),
  has_any_column_privilege(u.role, c.oid, 'SELECT'), has_schema_privilege(u.role, n.oid, 'USAGE'),
  CASE WHEN p.prosecdef THEN pg_get_userbyid(p.proowner) ELSE caller.role END,
  CASE WHEN c.relkind = 'v' THEN pg_get_viewdef(c.oid) WHEN l.lanname IN ('sql', 'plpgsql') THEN coalesce(nullif(p.prosrc, ''), pg_get_functiondef(p.oid)) END,
  p.proconfig,
  (SELECT s.srvname FROM pg_foreign_table f JOIN pg_foreign_server s ON s.oid = f.ftserver WHERE f.ftrelid = c.oid)
FROM caller, used u
LEFT JOIN pg_class c ON u.catalog = 'pg_class'::regclass AND c.oid = u.oid
LEFT JOIN pg_proc p ON u.catalog = 'pg_proc'::regclass AND p.oid = u.oid
LEFT JOIN pg_language l ON l.oid = p.prolang
JOIN pg_namespace n ON n.oid = coalesce(c.relnamespace, p.pronamespace)
ORDER BY u.oid <> $2::oid, 3, 4`

const findByName = `
SELECT w.catalog, o.oid, n.nspname, w.name, w.schema <> '' OR o.visible
FROM json_to_recordset($1::json) AS w(catalog text, schema name, name name),
  LATERAL (
    SELECT oid, relnamespace, pg_table_is_visible(oid) FROM pg_class
    WHERE w.catalog = 'pg_class' AND relname = w.name AND relkind IN ('r', 'p', 'f', 'v', 'm', 'S') AND relpersistence <> 't'
    UNION ALL
    SELECT oid, pronamespace, pg_function_is_visible(oid) FROM pg_proc WHERE w.catalog = 'pg_proc' AND proname = w.name
  ) AS o(oid, namespace, visible)
  JOIN pg_namespace n ON n.oid = o.namespace
WHERE w.schema IN ('', n.nspname)
ORDER BY 3, 4, 2`

// mention is a name as some text has it.
type mention struct {
	Catalog string `json:"catalog"`
	Schema  string `json:"schema"`
	Name    string `json:"name"`
}

// match is an object that a mention could mean. Unless it is onPath, it would need its schema's name.
type match struct {
	object
	onPath bool
}

func (s *Source) find(ctx context.Context, mentions ...mention) (matches []match, err error) {
	if mentions == nil {
		return nil, nil
	}
	wanted, err := json.Marshal(mentions)
	if err != nil {
		return nil, err
	}
	rows, err := s.query(ctx, findByName, string(wanted))
	for _, row := range rows {
		matches = append(matches, match{object{catalog: row[0], oid: row[1], Relation: names.Relation{Schema: row[2], Name: row[3]}}, row[4] == "t"})
	}
	return matches, err
}

// usage is what a read of one relation uses, as far as the catalog and the text of functions show.
type usage struct {
	// objects start with the relation itself, so there are none if it does not exist.
	objects []object
	// offPath has relations that a function names without their schema, and will not find.
	offPath []object
}

func (s *Source) usageOf(ctx context.Context, relation names.Relation) (*usage, error) {
	found, err := s.find(ctx, mention{relations, relation.Schema, relation.Name})
	all := &usage{}
	if err != nil || found == nil {
		return all, err
	}
	return all, s.addUses(ctx, all, found[0].object)
}

// addUses adds an object that is named, and all that it uses. Without a role, that is the login.
func (s *Source) addUses(ctx context.Context, all *usage, named object) error {
	rows, err := s.query(ctx, usedByViews, named.catalog, named.oid, named.role)
	if err != nil {
		return err
	}
	for i, row := range rows {
		used := object{
			catalog: row[0], oid: row[1], Relation: names.Relation{Schema: row[2], Name: row[3]}, arguments: row[4], role: row[5],
			granted: row[6] == "t", partly: row[7] == "t", inReach: row[8] == "t", runsAs: row[9], code: row[10], settings: row[11], foreignServer: row[12],
			byName: i == 0, namedIn: named.namedIn,
		}
		if slices.Contains(all.objects, used) {
			continue
		}
		all.objects = append(all.objects, used)
		if used.catalog == functions {
			if err := s.addBody(ctx, all, used); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Source) addBody(ctx context.Context, all *usage, function object) error {
	matches, err := s.find(ctx, mentionsIn(function.code)...)
	if err != nil {
		return err
	}
	for i, each := range matches {
		matches[i].onPath = each.onPath || hasWord(function.settings, each.Schema)
	}
	for _, each := range matches {
		each.role, each.namedIn = function.runsAs, function.sql()
		switch {
		case each.Schema == "pg_catalog":
		case each.onPath:
			if err := s.addUses(ctx, all, each.object); err != nil {
				return err
			}
		case each.catalog == relations && !slices.ContainsFunc(matches, func(other match) bool { return other.onPath && other.Name == each.Name }):
			all.offPath = append(all.offPath, each.object)
		}
	}
	return nil
}

const qualifiedName = `(?:("(?:[^"]|"")+"|[\pL_][\pL\d_$]*)\.)?("(?:[^"]|"")+"|[\pL_][\pL\d_$]*)`

var (
	comment      = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/`)
	namePatterns = map[string]*regexp.Regexp{
		relations: regexp.MustCompile(`(?i)\b(?:from|join)[\s(]+(?:only\s+)?` + qualifiedName),
		functions: regexp.MustCompile(qualifiedName + `\s*\(`),
	}
)

// mentionsIn guesses. It misses a name after a comma, and one that is put together as the function runs.
func mentionsIn(code string) (mentions []mention) {
	code = comment.ReplaceAllString(code, " ")
	for catalog, pattern := range namePatterns {
		for _, name := range pattern.FindAllStringSubmatch(code, -1) {
			if each := (mention{catalog, asStored(name[1]), asStored(name[2])}); !slices.Contains(mentions, each) {
				mentions = append(mentions, each)
			}
		}
	}
	return mentions
}

func asStored(identifier string) string {
	if quoted, ok := strings.CutPrefix(identifier, `"`); ok {
		return strings.ReplaceAll(quoted[:len(quoted)-1], `""`, `"`)
	}
	return strings.ToLower(identifier)
}

// hasWord finds a name in a message of the server's, whatever its language.
func hasWord(text, name string) bool {
	found, _ := regexp.MatchString(fmt.Sprintf(`(?:^|\W)%s(?:$|\W)`, regexp.QuoteMeta(name)), text) // A name that is not UTF-8 is in no text.
	return found
}
