package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/viewsync/viewsync/internal/cli"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner"
)

// maxEntries is how many views, or tables, a Pipeline may name.
const maxEntries = 500

// starter is a first Pipeline for a source.
type starter struct {
	name          string
	views, tables []runner.Relation
	// withTables is false if the tables are only suggested.
	withTables bool
	unreadable int
}

// newStarter takes the tables too if they were asked for, or if there is no view.
func newStarter(name string, relations []runner.Relation, asked bool) (starter, error) {
	s := starter{name: name}
	for _, relation := range relations {
		switch {
		case !relation.Readable:
			s.unreadable++
		case relation.IsTable():
			s.tables = append(s.tables, relation)
		default:
			s.views = append(s.views, relation)
		}
	}
	s.withTables = asked || len(s.views) == 0
	switch {
	case len(relations) == 0:
		return s, errors.New("nothing was written, since the login sees no table or view to take: check the database's name, its grants, and any --match")
	case s.unreadable == len(relations):
		return s, fmt.Errorf("nothing was written, since the login can read none of the %d relations: %s", len(relations), cli.Printable(relations[0].Message))
	case len(s.views) > maxEntries || s.withTables && len(s.tables) > maxEntries:
		return s, fmt.Errorf("nothing was written, since a Pipeline takes %d views and as many tables, and there are %d and %d: pick some with --match",
			maxEntries, len(s.views), len(s.tables))
	}
	return s, nil
}

func (s starter) summary() string {
	text := count(len(s.views), "view")
	if s.withTables {
		text += " and " + count(len(s.tables), "table")
	} else if len(s.tables) > 0 {
		text += ", and has " + count(len(s.tables), "table") + " as comments"
	}
	if s.unreadable > 0 {
		text += fmt.Sprintf("; viewsync list says why %d more cannot be read", s.unreadable)
	}
	return text
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (s starter) secretName() string { return s.name + "-db" }

func (s starter) secret(data map[string][]byte) []byte {
	text := fmt.Appendf(nil, "apiVersion: v1\nkind: Secret\nmetadata:\n  name: %s\nstringData:\n", s.secretName())
	for _, key := range slices.Sorted(maps.Keys(data)) {
		text = fmt.Appendf(text, "  %s: %s\n", key, strconv.Quote(string(data[key])))
	}
	return text
}

const starterManifest = `apiVersion: v1
kind: PersistentVolumeClaim # Holds the DuckDB file in a cluster. viewsync run skips it.
metadata:
  name: %[1]s-warehouse
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: viewsync.dev/v1alpha1
kind: Pipeline
metadata:
  name: %[2]s
spec:
  source:
    secretRef: {name: %[3]s}
    yieldAfter: 2s # Give way to a migration that a read holds up.
  destination:
    schema: %[4]s
    duckdb: {path: warehouse.duckdb, claimName: %[1]s-warehouse}
    # snowflake: {secretRef: {name: snowflake}, database: RAW, warehouse: LOADING, role: LOADER}
    # postgres: {secretRef: {name: analytics}}
  schedule: "0 * * * *"
  defaults:
    skipUnchanged: {} # End a run as soon as it has proof that nothing has changed.
    keyless: true # Write only changed rows, even where a view has no key.
`

func (s starter) pipeline() []byte {
	text := bytes.NewBuffer(fmt.Appendf(nil, starterManifest, s.name, scalar(s.name), s.secretName(), scalar(strings.ReplaceAll(s.name, "-", "_"))))
	taken := map[string]bool{}
	write := func(prefix, list string, relations []runner.Relation) {
		if len(relations) > 0 {
			fmt.Fprintf(text, "  %s%s:\n", prefix, list)
		}
		for _, listed := range relations {
			fmt.Fprintf(text, "  %s  - name: %s\n", prefix, scalar(listed.Name))
			relation, _ := names.ParseRelation(listed.Name) // A listing's names can be read back.
			target := relation.Name
			for taken[names.Fold(target)] {
				target = relation.Schema + "_" + target
			}
			taken[names.Fold(target)] = true
			if target != relation.Name {
				fmt.Fprintf(text, "  %s    target: %s\n", prefix, scalar(target))
			}
		}
	}
	write("", "views", s.views)
	write(map[bool]string{false: "# "}[s.withTables], "tables", s.tables)
	return text.Bytes()
}

var plainScalar = regexp.MustCompile(`^\w[\w.-]*$`)

// scalar returns text as YAML on one line, in quotes unless it reads back as itself without.
func scalar(text string) string {
	var read any
	if plainScalar.MatchString(text) && yaml.Unmarshal([]byte(text), &read) == nil && read == text {
		return text
	}
	return strconv.Quote(text)
}
