package runner_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/internal/testenv"
	"github.com/viewsync/viewsync/runner"
)

// withSlips picks one of the spellings in each <right|wrong|wrong>.
func withSlips(random *rand.Rand, form string) string {
	for {
		before, rest, found := strings.Cut(form, "<")
		if !found {
			return form
		}
		choice, after, _ := strings.Cut(rest, ">")
		spellings := strings.Split(choice, "|")
		form = before + spellings[random.IntN(len(spellings))] + after
	}
}

// No slip touches the address, and no password has an @ or a ?, so that nothing is dialled but this test's own ports.
func TestNoMalformedConnectionStringShowsItsPassword(t *testing.T) {
	t.Parallel()
	mariadb, err := mysqlServers[testenv.FlavorMariaDB]()
	require.NoError(t, err)
	closed, err := testenv.FreePort(t.Context())
	require.NoError(t, err)
	const (
		label = "<password|PASSWORD|pwd>=<PW|PW|'PW'>"
		login = "<nobody|nobody><:|;|,|/| |%3A|:x |,password=>PW"
		path  = "/<d|><&|;|,| |%3F>" + label
	)
	forms := []struct {
		port int
		text string
	}{
		{postgres.Port, "host=127.0.0.1 port=PORT sslmode=disable <user|dbname|options|application_name>=<|nobody><,| |;|&|>" + label + "<| connect_timeout=9>"},
		{postgres.Port, "host=127.0.0.1 port=PORT sslmode=disable <user|dbname>=<postgres://|>nobody:PW@db/shop"},
		{postgres.Port, "postgres://" + login + "@127.0.0.1:PORT/d?sslmode=disable"},
		{postgres.Port, "postgres://nobody@127.0.0.1:PORT" + path + "?sslmode=disable"},
		{postgres.Port, "jdbc:postgresql://127.0.0.1:PORT/d?sslmode=disable&user=<|nobody><;|,|?|>" + label},
		{mariadb.Port, "mysql://" + login + "@127.0.0.1:PORT/d?tls=false"},
		{mariadb.Port, "mysql://nobody@127.0.0.1:PORT" + path + "?tls=false"},
		{mariadb.Port, "Server=127.0.0.1;Port=PORT;SslMode=none;<Uid|Uid=nobody;Database>=<|nobody><,| |>" + label},
		{closed, "Server=127.0.0.1,PORT;User Id=nobody;<Encrypt|ssl|Database|Authentication><=|=x,| |>" + label},
		{closed, "sqlserver://" + login + "@127.0.0.1:PORT?database=d<|;|,|&ssl >" + label},
		{closed, "oracle://" + login + "@127.0.0.1:PORT/s<|?ssl=|?wallet |?prefetch_rows=>" + label},
	}
	random := rand.New(rand.NewPCG(15, 2))
	f, blanked := postgreSQL.newFixture(t, "SELECT"), 0
	for i := range 10 * len(forms) {
		form := forms[i%len(forms)]
		connection := withSlips(random, strings.ReplaceAll(form.text, "PORT", fmt.Sprint(form.port)))
		secret := map[string][]byte{}
		if i%3 == 0 { // With a good login, the server gets as far as the database and the options.
			secret["username"], secret["password"] = []byte("postgres"), []byte(postgres.Password)
			if form.port == mariadb.Port {
				secret["username"], secret["password"] = []byte("admin"), []byte(mariadb.Password)
			}
		}
		says := func(password string) string {
			secret["url"] = []byte(strings.ReplaceAll(connection, "PW", password))
			_, err := runner.List(t.Context(), f.pipeline.Spec.Source, secret, []api.Discover{{Match: "none"}})
			if i%2 == 0 && form.port == postgres.Port {
				err = runner.Query(t.Context(), f.plan(api.ActionSync), runner.Secrets{Destination: secret}, "SELECT 1", new(lines))
			}
			return fmt.Sprint(err)
		}
		strong := says("Zq7" + []string{"", "!", `\`, `"`, "é", "$*", strings.Repeat("Zq7", 30)}[random.IntN(7)] + "Jx4Zq7")
		require.NotRegexp(t, `(?i)zq7|jx4`, strong, connection)
		blanked += strings.Count(strong, "***")

		common := []string{"check", "password", "user", "server", "e"}[random.IntN(5)]
		require.Equal(t, says("quux"), says(common), "%s, with %s", connection, common)
	}
	require.Greater(t, blanked, 30, "too few of the strings were quoted back to show anything")
}

func TestNoOutputShowsAPassword(t *testing.T) {
	t.Parallel()
	bodies := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	defer receiver.Close()
	const hook = "T0hook4Path"
	f := postgreSQL.newFixture(t, smallView+"CREATE TABLE vault AS SELECT '"+postgres.Password+" "+hook+"' AS word")
	f.pipeline.Spec.Notify = &api.Notify{
		SecretRef: api.WebhookRef{SecretRef: api.SecretRef{Name: "chat"}, Key: "url"}, Format: api.NotifyJSON, Reasons: []api.Reason{api.ReasonSyncFailed},
	}
	f.pipeline.Spec.Discover = []api.Discover{{Match: "v"}}
	secrets := f.secrets()
	secrets.Notify = map[string][]byte{"url": []byte(receiver.URL + "/services/" + hook)}
	requireBlanked := func(outputs ...any) {
		t.Helper()
		for _, output := range outputs {
			if err, ok := output.(error); ok {
				output = err.Error()
			}
			text, err := json.Marshal(output)
			require.NoError(t, err)
			require.Contains(t, string(text), "***")
			require.NotRegexp(t, "hush|"+hook+"|"+postgres.Password, string(text))
		}
	}
	run := func(action api.Action) []api.TaskResult {
		observer := &recorder{}
		require.NoError(t, runner.Run(t.Context(), f.plan(action), secrets, observer))
		return observer.results
	}
	check := func() []runner.Finding {
		findings, err := runner.Check(t.Context(), f.plan(api.ActionSync), secrets)
		require.NoError(t, err)
		return findings
	}

	f.entry(`audits: [{name: a, sourceSQL: "select word::int from vault", expect: 0, severity: Warn}]`)
	requireBlanked(run(api.ActionSync), f.plainQuery("SELECT state FROM "+f.stateTable()))

	malformed := map[string][]byte{"url": fmt.Appendf(nil, "postgres://u,password=hush@127.0.0.1:%d/d?sslmode=disable", postgres.Port)}
	secrets.Source = malformed
	_, err := runner.List(t.Context(), f.pipeline.Spec.Source, malformed, f.pipeline.Spec.Discover)
	requireBlanked(err, run(api.ActionSync), <-bodies, check(), run(api.ActionList), runner.Discover(t.Context(), f.plan(api.ActionList), secrets))

	secrets.Source, secrets.Destination = f.secret, malformed
	requireBlanked(run(api.ActionSync), <-bodies, check(),
		runner.Query(t.Context(), f.plan(api.ActionSync), secrets, "SELECT 1", new(lines)),
		runner.RunRange(t.Context(), f.plan(api.ActionSync), secrets, runner.Range{Task: "p-v"}, &recorder{}))
}
