package sqlserver

import (
	"testing"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

func TestErrorsOfWhatAViewUses(t *testing.T) {
	const denied = api.ReasonPermissionDenied
	for _, tc := range []struct {
		number  int32
		message string
		reason  api.Reason
		says    string
		grant   string
	}{
		{229, "The SELECT permission was denied on the object 'stock', database 'shop', schema 'scene'.", denied, "", "GRANT SELECT ON [scene].[stock] TO [reader]"},
		{229, "The SELECT permission was denied on the object 'pay]', database 'shop', schema 'hr'.", denied, "", "GRANT SELECT ON [hr].[pay]]] TO [reader]"},
		{229, "The EXECUTE permission was denied on the object 'rate', database 'shop', schema 'dbo'.", denied, "", "GRANT EXECUTE ON [dbo].[rate] TO [reader]"},
		{
			230, "The SELECT permission was denied on the column 'note' of the object 'stock', database 'shop', schema 'scene'.",
			denied, "", "GRANT SELECT ON [scene].[stock] ([note]) TO [reader]",
		},
		{
			229, "The SELECT permission was denied on the object 'o'rder', database 'crm', schema 'dbo'.",
			denied, "", "EXEC [crm].sys.sp_executesql N'GRANT SELECT ON [dbo].[o''rder] TO [sync]'",
		},
		{
			916, `The server principal "sync" is not able to access the database "crm" under the current security context.`,
			denied, "", "EXEC [crm].sys.sp_executesql N'CREATE USER [sync] FOR LOGIN [sync]'",
		},
		{229, "Die SELECT-Berechtigung wurde für das pay-Objekt verweigert.", denied, "grant the login what that names", ""},
		{18456, "Login failed for user 'far'.", denied, "a linked server that it reads has refused", ""},
		{7416, "Access to the remote server is denied because no login-mapping exists.", denied, "sp_addlinkedsrvlogin", ""},
		{53, "Named Pipes Provider: Could not open a connection to SQL Server [53].", api.ReasonSourceFailed, "the fault is with a linked server", ""},
		{7314, `The OLE DB provider for linked server "far" does not contain the table "t".`, api.ReasonSourceFailed, "the fault is with a linked server", ""},
		{208, "Invalid object name 'scene.stock'.", api.ReasonRelationNotFound, "create it again", ""},
		{208, "Invalid object name 'scene.stock_rows'.", api.ReasonViewBroken, "one of its functions", ""},
		{208, "Invalid object name 'crm.scene.stock'.", api.ReasonViewBroken, "one of its functions", ""},
	} {
		server := newScript()
		stock := sourcetest.NewClient(t, server).Snapshot("stock", "")
		server.Relations["stock"].Refusal = serverError(mssql.Error{Number: tc.number, Message: tc.message}, mssql.Error{Number: 3621})
		_, err := stock.Count(t.Context(), stock.All[:1])
		sourcetest.RequireFault(t, err, tc.reason, tc.says)
		if tc.grant == "" {
			require.Empty(t, fault.Grants(err), tc.message)
		} else {
			require.Equal(t, []string{tc.grant}, fault.Grants(err))
			requireOneStatement(t, tc.grant)
		}
	}
}
