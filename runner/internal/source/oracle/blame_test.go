package oracle

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/names"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

func TestErrorsOfWhatAViewUses(t *testing.T) {
	const (
		fromLink   = "\nORA-02063: preceding line from CRM"
		inFunction = "\nORA-06512: at \"SCENE.RATE\", line 4"
		denied     = api.ReasonPermissionDenied
	)
	for _, tc := range []struct {
		code        int
		message     string
		reason      api.Reason
		says, grant string
	}{
		{942, "table or view does not exist" + fromLink, api.ReasonViewBroken, "preceding line from CRM): a table that it reads beyond that link", ""},
		{1017, "invalid username/password" + fromLink, denied, "the link's own user", ""},
		{1031, "insufficient privileges" + fromLink, denied, "the link's own user", ""},
		{3113, "end-of-file on communication channel" + fromLink, api.ReasonSourceFailed, "the fault is with a database link", ""},
		{2068, "following severe error from CRM\nORA-03113: end-of-file on communication channel", api.ReasonSourceFailed, "database link", ""},
		{12541, "TNS:no listener", api.ReasonSourceFailed, "database link", ""},
		{1555, "snapshot too old" + fromLink, api.ReasonSourceFailed, "from CRM): raise UNDO_RETENTION", ""},
		{942, "table or view does not exist" + inFunction, denied, `"SCENE.RATE", line 4): that function reads a table`, ""},
		{942, `table or view "HR"."PAY" does not exist` + inFunction, denied, "", `GRANT SELECT ON "HR"."PAY" TO "READER"`},
		{41900, `missing READ privilege on "HR"."PAY"`, denied, "", `GRANT SELECT ON "HR"."PAY" TO "READER"`},
		{41900, `missing READ privilege on "SCENE"."STOCK"`, denied, "", `GRANT SELECT ON "SCENE"."STOCK" TO "READER"`},
		{942, `table or view "SCENE"."STOCK" does not exist`, api.ReasonRelationNotFound, "no longer granted", ""},
	} {
		server := newScript()
		stock := sourcetest.NewClient(t, server).Snapshot("stock", "")
		server.Relations["stock"].Refusal = serverError(tc.code, tc.message)
		_, err := stock.Count(t.Context(), stock.All[:1])
		sourcetest.RequireFault(t, err, tc.reason, tc.says)
		require.Equal(t, tc.grant, strings.Join(fault.Grants(err), "; "), tc.message)
	}
}

func grantsToTheOwner(t *testing.T, server *script) {
	grants := func(name string) []string {
		server.Find(name).Refusal = serverError(1031, "insufficient privileges")
		_, err := sourcetest.NewClient(t, server).Open(t.Context(), names.Relation{Schema: "SCENE", Name: name}, "")
		sourcetest.RequireFault(t, err, api.ReasonPermissionDenied)
		return fault.Grants(err)
	}
	require.Equal(t, []string{
		`GRANT SELECT ON "HR"."PAY" TO "SCENE" WITH GRANT OPTION`, `GRANT EXECUTE ON "HR"."RATES" TO "SCENE" WITH GRANT OPTION`,
		`GRANT SELECT ON "SCENE"."STOCK" TO "READER"`,
	}, grants("STOCK"))
	require.Equal(t, []string{`GRANT SELECT ON "SCENE"."PARTS" TO "READER"`}, grants("PARTS"))
}
