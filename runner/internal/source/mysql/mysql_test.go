package mysql

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

func TestRealServers(t *testing.T) {
	for _, flavor := range []testenv.Flavor{testenv.FlavorMariaDB, testenv.FlavorMySQL} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			sandbox, err := testenv.NewSandbox()
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, sandbox.Close()) })
			running, err := testenv.StartMySQL(t.Context(), sandbox, flavor)
			require.NoError(t, err)
			admin, err := running.Open("")
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, admin.Close()) })

			password := rand.Text()
			server := &sourcetest.Real{
				Admin: admin, New: New, Login: source.Credentials{URL: running.URLFor("reader", password, "")}, SceneSchema: "scene",
				Active: "SELECT ID FROM information_schema.PROCESSLIST WHERE USER = 'reader' AND COMMAND <> 'Sleep'",
				Kills:  "SELECT CONCAT('KILL ', ID) FROM information_schema.PROCESSLIST WHERE USER = 'reader'",
			}
			server.Load(t, "PASSWORD_HERE", password)
			// These would cut results, shift times, or change how SQL reads, in a session that left them alone.
			server.Administer(t, "SET GLOBAL time_zone = '+09:00', GLOBAL sql_select_limit = 2, GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES', GLOBAL autocommit = 0, "+
				"GLOBAL "+map[testenv.Flavor]string{testenv.FlavorMariaDB: "tx", testenv.FlavorMySQL: "transaction"}[flavor]+"_isolation = 'READ-UNCOMMITTED'")
			sourcetest.Run(t, server)
			t.Run("values", func(t *testing.T) { testValues(t, flavor, server) })
			t.Run("definitions", func(t *testing.T) { testDefinitions(t, server) })
			t.Run("connection strings", func(t *testing.T) { testConnectionStrings(t, running, server) })
			t.Run("bad connections", func(t *testing.T) { testBadConnections(t, running) })
			t.Run("certificates", func(t *testing.T) { testCertificates(t, running, server) })
		})
	}
}

func testValues(t *testing.T, flavor testenv.Flavor, server *sourcetest.Real) {
	c := sourcetest.NewClient(t, server)
	stock := c.Snapshot("stock", "")
	require.Equal(t, "0.1", stock.MustValue("SELECT CAST(0.1 AS FLOAT)"))
	require.Equal(t, "6", stock.MustValue("WITH RECURSIVE r (n) AS (SELECT MAX(id) FROM stock UNION SELECT n + 1 FROM r WHERE n < 6) SELECT MAX(n) FROM r"))
	sourcetest.RequireRefused(t, stock, "SELECT LENGTH(GROUP_CONCAT(REPEAT(code, 500000))) FROM stock", "group_concat_max_len")
	require.Equal(t, "1", stock.MustValue("SELECT 1"), "the warning is not held against the next query")
	require.Equal(t, sourcetest.Rows, stock.MustRead(), "nor against a read")

	// A user variable stays in the session, where no setting and none of viewsync's queries heeds it.
	require.Equal(t, "1", stock.MustValue("SELECT @sql_select_limit := 1"))
	sourcetest.RequireRefused(t, stock, "SELECT @@sql_select_limit := 1", "syntax")
	sourcetest.RequireRefused(t, stock, "SELECT COUNT(*) INTO @n FROM stock", "into")
	require.Equal(t, sourcetest.Rows, c.Snapshot("stock", "").MustRead())

	require.Equal(t, "2025-03-30 02:30:00.000", c.Snapshot("moments", "").MustValue("SELECT at_instant FROM moments WHERE id = 2"))

	server.Administer(t, "GRANT SELECT (id, bin) ON scene.stock_rows TO reader")
	require.Equal(t, "3", c.Snapshot("stock_rows", "bin = 1").MustValue("SELECT SUM(id) FROM stock_rows"), "with grants on only some columns")

	const nested = "SELECT COUNT(*) FROM (WITH few AS (SELECT * FROM stock) SELECT * FROM few) f"
	stock = c.Snapshot("stock", "bin = 1")
	if flavor == testenv.FlavorMariaDB {
		sourcetest.RequireRefused(t, stock, nested, "move that to the start")
	} else {
		require.Equal(t, "2", stock.MustValue(nested))
	}
}

func testDefinitions(t *testing.T, server *sourcetest.Real) {
	server.Administer(t, "CREATE VIEW scene.numbered AS SELECT ROW_NUMBER() OVER () AS n FROM scene.stock; GRANT SELECT ON scene.numbered TO reader")
	definitions := func() []string {
		found, err := sourcetest.NewClient(t, server).Snapshot("numbered", "").Definitions(t.Context())
		require.NoError(t, err)
		return found
	}
	require.Empty(t, definitions())
	server.Administer(t, "GRANT SHOW VIEW ON scene.numbered TO reader; GRANT SHOW VIEW ON scene.stock TO reader")
	found := definitions()
	require.Len(t, found, 2)
	require.Contains(t, found[0], "row_number()")
	require.Contains(t, found[1], "stock_rows")
}

// signIn returns the number of relations that can be named without their database.
func signIn(t *testing.T, credentials source.Credentials) (unqualified int, err error) {
	require.True(t, Accepts(credentials.URL), credentials.URL)
	credentials.Secret = "db"
	opened, err := New(credentials)
	if err != nil {
		return 0, err
	}
	defer opened.Close()
	catalog, err := opened.List(t.Context())
	for _, listed := range catalog {
		if listed.Unqualified {
			unqualified++
		}
	}
	return unqualified, err
}

func testConnectionStrings(t *testing.T, running *testenv.MySQL, server *sourcetest.Real) {
	const password = "p@ss/w:rd#?% x;+"
	server.Administer(t, "CREATE USER odd IDENTIFIED BY '"+password+"'; GRANT SELECT ON scene.stock TO odd")
	fill := strings.NewReplacer("PORT", fmt.Sprint(running.Port), "SOCK", running.Socket, "RAW", password, "ESCAPED", "p%40ss%2Fw%3Ard%23%3F%25%20x%3B%2B").Replace
	for _, credentials := range []source.Credentials{
		{URL: "mysql://odd:ESCAPED@127.0.0.1:PORT/scene"},
		{URL: "mariadb://odd:RAW@127.0.0.1:PORT/scene?ssl-mode=REQUIRED"},
		{URL: "mysql://127.0.0.1:PORT/scene", Username: "odd", Password: password},
		{URL: "mysql://other:wrong@127.0.0.1:PORT/scene", Username: "odd", Password: password},
		{URL: "mysql+pymysql://odd:ESCAPED@127.0.0.1:PORT/scene?charset=latin1&connect_timeout=9"},
		{URL: "jdbc:mysql://127.0.0.1:PORT/scene?user=odd&password=ESCAPED&useSSL=false&serverTimezone=Asia/Tokyo&allowPublicKeyRetrieval=true"},
		{URL: "jdbc:mariadb://127.0.0.1:PORT/scene?sslMode=trust&sessionVariables=group_concat_max_len=99999,time_zone='+02:00'&user=odd", Password: password},
		{URL: "odd:RAW@tcp(127.0.0.1:PORT)/scene?parseTime=true&tls=skip-verify&time_zone=%27%2B02:00%27"},
		{URL: "odd:RAW@unix(SOCK)/scene?No_Such_Variable=1"},
		{URL: "mysql+pymysql://odd:ESCAPED@/scene?unix_socket=SOCK&init_command=SET @tenant=7, sql_mode='ANSI,TRADITIONAL'&auth_plugin=x"},
		{URL: "mysql://odd:ESCAPED@tcp(127.0.0.1:PORT)/scene"},
		{URL: `Server=127.0.0.1;Port=PORT;Database=scene;Uid=odd;Pwd="RAW";SslMode=Required;`},
		{URL: "Driver={MySQL ODBC 9.0 Unicode Driver};SERVER=127.0.0.1;Port=PORT;DATABASE=scene;USER=odd;PASSWORD={RAW}"},
	} {
		credentials.URL = fill(credentials.URL)
		unqualified, err := signIn(t, credentials)
		require.NoError(t, err, credentials.URL)
		require.Equal(t, 1, unqualified, credentials.URL)
	}
}

func testBadConnections(t *testing.T, running *testenv.MySQL) {
	closed, err := testenv.FreePort(t.Context())
	require.NoError(t, err)
	fill := strings.NewReplacer("PORT", fmt.Sprint(running.Port), "CLOSED", fmt.Sprint(closed), "RIGHT", running.Password).Replace
	for _, tc := range []struct {
		url    string
		reason api.Reason
		says   string
	}{
		{"mysql://admin:12/hush@127.0.0.1:PORT", api.ReasonSourceLoginFailed, "user and password"},
		{"mysql://admin:RIGHT@127.0.0.1:PORT/nope", api.ReasonSourceLoginFailed, "nope"},
		{"mysql://u:hush@hush@127.0.0.1:CLOSED/d", api.ReasonSourceUnreachable, "connection refused"},
		{"mysql://admin:RIGHT@127.0.0.1:PORT?no_such_thing=1", api.ReasonSecretInvalid, "no_such_thing"},
		{"mysql://admin:RIGHT@127.0.0.1:PORT?time_zone=hush", api.ReasonSecretInvalid, "time_zone"},
		{"mysql://admin:RIGHT@127.0.0.1:PORT?collation=utf8mb4_hush_ci", api.ReasonSecretInvalid, "collation"},
		{"mysql://admin:RIGHT@127.0.0.1:PORT?ssl_verify_identity=True", api.ReasonSourceUnreachable, "ca.crt"},
		{"mysql://admin:RIGHT@127.0.0.1:PORT?ssl-mode=VERIFY_IDENTITY", api.ReasonSourceUnreachable, "ca.crt"},
		{"mysql://u:hush@127.0.0.1:CLOSED?ssl-mode=requird", api.ReasonSecretInvalid, "sslmode"},
		{"mysql://u:hush@127.0.0.1:CLOSED?ssl-ca=/etc/ca.pem", api.ReasonSecretInvalid, "ca.crt"},
		{"mysql://u:hush/d", api.ReasonSecretInvalid, "number for its port"},
		{"mysql://u:hush@127.0.0.1:70000", api.ReasonSecretInvalid, "port"},
		{"mysql://u:hush@/d", api.ReasonSecretInvalid, "no host"},
		{"mysql://127.0.0.1:CLOSED/d", api.ReasonSecretInvalid, "no user"},
		{"jdbc:mysql://127.0.0.1:CLOSED,127.0.0.1:CLOSED/d?password=hush", api.ReasonSecretInvalid, "one host"},
		{"Server=127.0.0.1;Port=CLOSED;Uid=u;Pwd=x;hush", api.ReasonSecretInvalid, "semicolon"},
	} {
		_, err := signIn(t, source.Credentials{URL: fill(tc.url)})
		sourcetest.RequireFault(t, err, tc.reason, tc.says, `Secret "db"`)
		require.NotContains(t, err.Error(), "hush")
		require.NotContains(t, err.Error(), running.Password)
	}
}

func testCertificates(t *testing.T, running *testenv.MySQL, server *sourcetest.Real) {
	server.Administer(t, "CREATE USER encrypted IDENTIFIED BY 'x' REQUIRE SSL; CREATE USER certified IDENTIFIED BY 'x' REQUIRE X509")
	stranger, _, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	address := fmt.Sprint(":x@127.0.0.1:", running.Port)

	for _, options := range []string{"", "?ssl-mode=PREFERRED", "?ssl-mode=REQUIRED", "?useSSL=true", "?tls=skip-verify"} {
		credentials := source.Credentials{URL: "mysql://encrypted" + address + options}
		_, err := signIn(t, credentials)
		require.NoError(t, err, options)
		credentials.CA = stranger
		_, err = signIn(t, credentials)
		sourcetest.RequireFault(t, err, api.ReasonSourceUnreachable, "ca.crt")
		credentials.CA = running.Certificate
		_, err = signIn(t, credentials)
		require.NoError(t, err, options)
	}
	_, err = signIn(t, source.Credentials{URL: "mysql://encrypted" + address + "?ssl-mode=DISABLED"})
	sourcetest.RequireFault(t, err, api.ReasonSourceLoginFailed, "TLS")

	_, err = signIn(t, source.Credentials{URL: "mysql://certified" + address})
	sourcetest.RequireFault(t, err, api.ReasonSourceLoginFailed)
	_, err = signIn(t, source.Credentials{URL: "mysql://certified" + address, ClientCert: running.ClientCertificate, ClientKey: running.ClientKey})
	require.NoError(t, err)
}
