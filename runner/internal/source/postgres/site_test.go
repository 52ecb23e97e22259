package postgres_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner/internal/rowhash"
	"github.com/viewsync/viewsync/runner/internal/schema"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/postgres"
	"github.com/viewsync/viewsync/runner/internal/value"
)

// site is a database, and a login to it that has no privileges yet.
type site struct {
	t              *testing.T
	database, user string
	url            string
}

func newSite(t *testing.T, database, setUp string) *site {
	t.Helper()
	s := &site{t: t, database: database, user: testenv.NewName()}
	s.url = running.URLFor(s.user, "p", database)
	s.administer("CREATE ROLE LOGIN_HERE LOGIN PASSWORD 'p';" + setUp)
	return s
}

func (s *site) administer(statements string) {
	s.t.Helper()
	require.NoError(s.t, running.Exec(s.t.Context(), s.database, strings.ReplaceAll(statements, "LOGIN_HERE", s.user)))
}

func (s *site) with(options string) *site {
	other := *s
	other.url += "&" + options
	return &other
}

func connect(t *testing.T, url string) source.Source {
	t.Helper()
	opened, err := postgres.New(source.Credentials{Secret: "db", URL: url})
	require.NoError(t, err)
	t.Cleanup(opened.Close)
	return opened
}

func open(t *testing.T, from source.Source, name string) source.Snapshot {
	t.Helper()
	snapshot, err := from.Open(t.Context(), names.Relation{Schema: "public", Name: name}, "")
	require.NoError(t, err)
	return snapshot
}

// use lends work a relation's snapshot and the columns that a task takes of it.
func (s *site) use(name string, task api.TaskPlan, work func(source.Snapshot, schema.Columns) error) error {
	from := connect(s.t, s.url)
	defer from.Close()
	relation, err := from.Resolve(s.t.Context(), names.Relation{Name: name})
	if err != nil {
		return err
	}
	snapshot, err := from.Open(s.t.Context(), relation, task.Where)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	columns, err := schema.Select(snapshot.Columns(), task, api.NamingSource)
	require.NoError(s.t, err)
	return work(snapshot, columns)
}

// read returns each value that lands, column by column.
func (s *site) read(name string, task api.TaskPlan) (values []string, err error) {
	err = s.use(name, task, func(snapshot source.Snapshot, columns schema.Columns) error {
		batcher := value.NewBatcher(columns, snapshot.Decoder, false, value.Limits{})
		err := snapshot.Read(s.t.Context(), columns, func(row [][]byte) error { return batcher.Append(row, rowhash.Hash{}) })
		if err != nil {
			return err
		}
		for _, column := range batcher.Take().Columns()[:len(columns)] {
			for row := range column.Len() {
				values = append(values, column.ValueStr(row))
			}
		}
		return nil
	})
	return values, err
}

func (s *site) requireValues(name string, task api.TaskPlan, want ...string) {
	s.t.Helper()
	values, err := s.read(name, task)
	require.NoError(s.t, err)
	require.Equal(s.t, want, values)
}

func (s *site) failure(name string) error {
	s.t.Helper()
	_, err := s.read(name, api.TaskPlan{})
	require.Error(s.t, err, name)
	return err
}

// check returns what viewsync check has to say about a relation.
func (s *site) check(name string) (says string) {
	err := s.use(name, api.TaskPlan{}, func(snapshot source.Snapshot, columns schema.Columns) error {
		err := snapshot.Probe(s.t.Context(), columns)
		for _, warning := range snapshot.Warnings() {
			says += warning.Message + "\n"
		}
		return err
	})
	if err != nil {
		says += err.Error()
	}
	return says
}
