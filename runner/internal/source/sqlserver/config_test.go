package sqlserver

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	"github.com/microsoft/go-mssqldb/msdsn"
	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/source"
	"github.com/viewsync/viewsync/runner/internal/source/sourcetest"
)

const password = `p@ss/w:rd#?% x;"}'+`

func TestConnectionStrings(t *testing.T) {
	fill := strings.NewReplacer("RAW", password, "ESCAPED", "p%40ss%2Fw%3Ard%23%3F%25%20x%3B%22%7D%27%2B",
		"BRACED", `{p@ss/w:rd#?% x;"}}'+}`, "QUOTED", `"p@ss/w:rd#?% x;""}'+"`, "SINGLE", `'p@ss/w:rd#?% x;"}''+'`).Replace
	for url, want := range map[string]string{
		"sqlserver://u:ESCAPED@db.test:1444?database=Shop":                                       "db.test,1444 Shop unverified",
		"sqlserver://u:RAW@db.test?database=Shop&connection+timeout=30&timezone=Asia/Tokyo":      "db.test,1433 Shop unverified",
		"sqlserver://u:RAW@db.test/SQLEXPRESS?database=Shop&encrypt=disable":                     `db.test\SQLEXPRESS Shop off`,
		"sqlserver://u:RAW@db.test/SQLEXPRESS/Shop?guid conversion=true":                         `db.test\SQLEXPRESS Shop unverified`,
		"mssql://u:RAW@db.test:1433/Shop?encrypt=true":                                           "db.test,1433 Shop verified",
		"mssql+pyodbc://u:ESCAPED@[::1]/Shop?driver=ODBC+Driver+18&TrustServerCertificate=yes":   "::1,1433 Shop unverified",
		"jdbc:sqlserver://db.test:1444;databaseName=Shop;user=u;password=BRACED;encrypt=strict":  "db.test,1444 Shop strict",
		`jdbc:sqlserver://db.test\X;database=Shop;user=u;password=BRACED;encrypt=false;`:         `db.test\X Shop login only`,
		"jdbc:sqlserver://;serverName=db.test;portNumber=9;database=Shop;user=u;password=BRACED": "db.test,9 Shop unverified",
		"jdbc:jtds:sqlserver://db.test:1433/Shop;user=u;password=BRACED":                         "db.test,1433 Shop unverified",
		"Server=tcp:db.test,1433;Initial Catalog=Shop;Persist Security Info=False;User ID=u;Password=QUOTED;MultipleActiveResultSets=False;" +
			"Encrypt=True;TrustServerCertificate=False;Connection Timeout=30;": "db.test,1433 Shop verified",
		`Data Source = db.test\X,1444 ; Database=Shop; Uid=u; Pwd=SINGLE; Encrypt=yes; Trust Server Certificate=true`: `db.test\X,1444 Shop unverified`,
		"Driver={ODBC Driver 18 for SQL Server};Server=(local);Database=Shop;UID=u;PWD=BRACED":                        "localhost,1433 Shop unverified",
	} {
		require.True(t, Accepts(fill(url)), url)
		parsed, err := parse(source.Credentials{URL: fill(url)})
		require.NoError(t, err, url)
		config := parsed.config
		require.Equal(t, want, fmt.Sprint(parsed.server("").Address, " ", config.Database, " ", encryption(config)), url)
		require.Equal(t, []any{"u", password}, []any{config.User, config.Password}, url)
		require.Zero(t, config.ConnTimeout, "it would end a slow read")
		require.False(t, config.Encoding.GuidConversion)
		require.Equal(t, "UTC", config.Encoding.GetTimezone().String())
	}

	parsed, err := parse(source.Credentials{URL: "Server=db.test;Integrated Security=SSPI;Password=old", Username: `CORP\u`, Password: password})
	require.NoError(t, err)
	require.Equal(t, []any{`CORP\u`, password}, []any{parsed.config.User, parsed.config.Password})
}

// TestOptionsOfOtherClients has, for each, those that only tune it.
func TestOptionsOfOtherClients(t *testing.T) {
	const plain = "Server=db.test;Database=Shop;UID=u;PWD=p;"
	want, err := parse(source.Credentials{URL: plain})
	require.NoError(t, err)
	for client, options := range map[string]string{
		"ADO.NET": "Pooling=False;Max Pool Size=5;Command Timeout=0;ConnectRetryCount=3;MultiSubnetFailover=True;Column Encryption Setting=Disabled;" +
			"Failover Partner=other.test;Enlist=false;User Instance=False;Authentication=Sql Password;ApplicationIntent=ReadWrite;AttachDbFilename=x.mdf",
		"JDBC": "loginTimeout=30;socketTimeout=5;sendStringParametersAsUnicode=false;selectMethod=cursor;responseBuffering=full;packetSize=-1;" +
			"sslProtocol=TLS;quotedIdentifier=ON;concatNullYieldsNull=ON;columnEncryptionSetting=Disabled;authenticationScheme=NativeAuthentication",
		"ODBC":    "Driver={ODBC Driver 18 for SQL Server};DSN=shop;MARS_Connection=yes;AnsiNPW=Yes;QuotedId=Yes;LongAsMax=yes;KeepAlive=30;AutoTranslate=no",
		"pymssql": "charset=utf8;tds_version=7.4;login_timeout=5;as_dict=true;autocommit=true",
		"tedious": "useUTC=false;enableArithAbort=false;requestTimeout=15000;textsize=100;rowCollectionOnDone=true;authentication=default",
		"Go":      "dial timeout=3;connection timeout=30;log=63;disableretry=false;protocol=tcp;guid conversion=true;timezone=Asia/Tokyo",
	} {
		got, err := parse(source.Credentials{URL: plain + options})
		require.NoError(t, err, client)
		got.config.ActivityID = want.config.ActivityID
		require.Equal(t, want, got, client)
	}
}

func TestOptionsThatAreHonoured(t *testing.T) {
	config := func(url string) msdsn.Config {
		parsed, err := parse(source.Credentials{URL: url})
		require.NoError(t, err, url)
		return parsed.config
	}
	require.Equal(t, `CORP\u`, config("jdbc:jtds:sqlserver://db.test/Shop;user=u;domain=CORP").User)
	require.Equal(t, "till-7", config("Server=db.test;UID=u;Workstation ID=till-7").Workstation)
	require.True(t, config("sqlserver://u@db.test?database=d&readOnlyIntent=true").ReadOnlyIntent)
	require.EqualValues(t, tls.VersionTLS13, config("sqlserver://u@db.test?tlsmin=1.3&legacyTLS=true").TLSConfig.MinVersion)
	require.Equal(t, "other.test", config("sqlserver://u@db.test?encrypt=true&hostNameInCertificate=other.test").TLSConfig.ServerName)

	passed := config("mssql+pyodbc:///?odbc_connect=Driver%3D%7BODBC+Driver+18%7D%3BServer%3Ddb.test%3BDatabase%3DMy+Shop%3BUID%3Du%3BPWD%3Da%2Bb")
	require.Equal(t, []string{"db.test", "My Shop", "u", "a+b"}, []string{passed.Host, passed.Database, passed.User, passed.Password})
}

func TestOptionsThatAreRefusedByName(t *testing.T) {
	for _, option := range []string{
		"AnsiNPW", "QuotedId", "concatNullYieldsNull", "enableAnsiWarnings", "Column Encryption Setting", "User Instance", "accessToken",
		"DSN", "AttachDbFilename", "authentication", "dateFirst", "dateFormat", "trustStore", "clientcertpath", "legacyTLS", "tlsmin",
	} {
		_, err := New(source.Credentials{Secret: "db", URL: "Server=db.test;UID=u;" + option + "=hush"})
		sourcetest.RequireFault(t, err, api.ReasonSecretInvalid, option)
		require.NotContains(t, err.Error(), "hush")
	}
}

func FuzzConnectionString(f *testing.F) {
	sourcetest.FuzzConnectionStrings(f, Accepts, New,
		"sqlserver://u:p@db.test:1444/X/Shop?encrypt=true&hostNameInCertificate=*.test&packet size=512",
		`jdbc:sqlserver://[::1]\X;databaseName=d;user=u;password={a}}};language=x;datefirst=1`,
		`odbc:Server=tcp:db.test\X,1;UID=c@t;PWD='a''b';Authentication=Active Directory Service Principal`,
		"mssql+pyodbc:///?odbc_connect=Server%3Ddb.test%3BUID%3Du",
	)
}

func encryption(config msdsn.Config) string {
	switch {
	case config.Encryption == msdsn.EncryptionDisabled:
		return "off"
	case config.Encryption == msdsn.EncryptionOff:
		return "login only"
	case config.TLSConfig.InsecureSkipVerify:
		return "unverified"
	case config.Encryption == msdsn.EncryptionStrict:
		return "strict"
	}
	return "verified"
}

func TestBadConnectionStrings(t *testing.T) {
	for url, says := range map[string]string{
		"sqlserver://u:hush@?database=d":                                        "no host",
		"jdbc:sqlserver://;databaseName=d;user=u;password=hush":                 "no host",
		"sqlserver://u:hush":                                                    "port",
		"sqlserver://db.test?password=hush":                                     "no user",
		"Server=db.test;Trusted_Connection=True":                                "Windows",
		"Server=db.test;Authentication=Active Directory Default":                "Entra",
		"Server=db.test;Authentication=ActiveDirectoryServicePrincipal;UID=u":   "client secret",
		"Server=x;fedauth=ActiveDirectoryApplication;UID=u;PWD=hush;Encrypt=no": "encrypt is off",
		"Server=x;fedauth=ActiveDirectoryWorkloadIdentity;tokenfilepath=hush":   "tokenfilepath",
		"Server=db.test;User ID=u;Password=x;hush":                              "semicolon",
		"Server=db.test;User ID=u;Password=hush;Encrypt=maybe":                  "encrypt",
		"sqlserver://u:hush@db.test?certificate=ca.pem":                         "ca.crt",
		"Server=db.test;User ID=u;Password=hush;ApplicationIntent=ReadOnly;":    "database",
	} {
		_, err := New(source.Credentials{Secret: "db", URL: url})
		sourcetest.RequireFault(t, err, api.ReasonSecretInvalid, says)
		require.NotContains(t, err.Error(), "hush")
	}
}

func TestRealDriverWithNoServer(t *testing.T) {
	sourcetest.RunUnreachable(t, New, "sqlserver://u:hush@%s?database=d")
}

func TestRealDriverChecksCertificates(t *testing.T) {
	// Only strict encryption starts with the handshake.
	sourcetest.RunHandshake(t, New, "sqlserver://u:hush@%s?encrypt=strict")
}
