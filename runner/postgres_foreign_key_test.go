package runner_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
)

func TestPostgresDamagesNoRowThatRefersToATarget(t *testing.T) {
	p := newIntoPostgres(t, smallView)
	p.sync(firstSync)
	p.inDestination("CREATE UNIQUE INDEX ON v (id); CREATE TABLE notes AS SELECT 1 AS item; ALTER TABLE notes ADD CONSTRAINT about CHECK (true)")
	referWith := func(action string) {
		p.inDestination("ALTER TABLE notes DROP CONSTRAINT about, ADD CONSTRAINT about FOREIGN KEY (item) REFERENCES v (id) ON DELETE " + action)
	}
	p.source("UPDATE t SET colour = 'pink' WHERE id = 1")

	for _, action := range []string{"CASCADE", "SET NULL", "SET DEFAULT"} {
		referWith(action)
		requireFailed(t, p.run(api.ActionSync), api.ReasonTargetConflict, "about of wh.notes", "DEFERRABLE")
		requireFailed(t, p.run(api.ActionFull), api.ReasonTargetConflict, "about of wh.notes")
	}
	referWith("NO ACTION DEFERRABLE INITIALLY DEFERRED")
	p.sync("RowHash +0 ~1 -0 key=id")
	p.expect(api.ActionFull, "Full +3 ~0 -3 key=id")
	require.Equal(t, []string{"1"}, p.inDestination("TABLE notes"))

	before := p.landed()
	p.source("DELETE FROM t WHERE id = 1")
	p.fails(api.ReasonDestinationFailed, `foreign key constraint "about"`)
	require.Equal(t, before, p.landed())
}
