package sqlserver

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
	"github.com/viewsync/viewsync/runner/internal/source"
)

// entraLogin is an application in Microsoft Entra. It proves itself by a secret, or else by the pod's token in a file.
type entraLogin struct {
	// tenant is empty for that of the server.
	client, tenant          string
	clientSecret, tokenFile string
	// secret is the Secret's name, for messages.
	secret string
}

// takeEntraLogin reads the variables that Azure's webhook for workload identity gives a pod.
func takeEntraLogin(options *source.Options, method loginMethod, given login, secret string) (*entraLogin, error) {
	client, tenant, _ := strings.Cut(cmp.Or(given.user, options.Take("aadsecureprincipalid", "clientid", "msiclientid")), "@")
	l := &entraLogin{client: client, tenant: cmp.Or(tenant, options.Take("tenantid")), secret: secret}
	if method == byClientSecret {
		l.clientSecret = cmp.Or(given.password, options.Take("aadsecureprincipalsecret", "clientsecret"))
		if l.client == "" || l.clientSecret == "" {
			return nil, errors.New("a service principal needs its client ID as the user, and its client secret as the password")
		}
		return l, nil
	}
	if options.Get("tokenfilepath") != "" {
		return nil, errors.New("its option tokenfilepath is not supported, since the token is read from AZURE_FEDERATED_TOKEN_FILE")
	}
	l.client, l.tenant = cmp.Or(l.client, os.Getenv("AZURE_CLIENT_ID")), cmp.Or(l.tenant, os.Getenv("AZURE_TENANT_ID"))
	l.tokenFile = os.Getenv("AZURE_FEDERATED_TOKEN_FILE")
	if l.tokenFile == "" || l.client == "" {
		return nil, fault.New(api.ReasonSecretInvalid, "Secret %q asks for workload identity, but AZURE_FEDERATED_TOKEN_FILE or AZURE_CLIENT_ID is not set here: "+
			`add azure.workload.identity/use: "true" to runner.podLabels, and set runner.serviceAccountName to an account `+
			"that has the annotation azure.workload.identity/client-id", secret)
	}
	return l, nil
}

// authorities are where Microsoft's clouds issue tokens, by the hosts that their servers name.
var authorities = map[string]string{
	"login.windows.net": "https://login.microsoftonline.com", "login.microsoftonline.com": "https://login.microsoftonline.com",
	"login.microsoftonline.us": "https://login.microsoftonline.us", "login.usgovcloudapi.net": "https://login.microsoftonline.us",
	"login.chinacloudapi.cn": "https://login.chinacloudapi.cn", "login.partner.microsoftonline.cn": "https://login.partner.microsoftonline.cn",
}

// tokenURL takes the issuer that a server names. It does not let the server choose who gets the credential.
func (l *entraLogin) tokenURL(issuer string) (string, error) {
	host, serversTenant, _ := strings.Cut(strings.TrimPrefix(issuer, "https://"), "/")
	authority := cmp.Or(os.Getenv("AZURE_AUTHORITY_HOST"), authorities[strings.ToLower(host)])
	if authority == "" {
		return "", fault.New(api.ReasonSourceLoginFailed, "the server asks for a token from %q, which is not Microsoft Entra, so the credential in Secret %q "+
			"was not sent: check the server's address", host, l.secret)
	}
	tenant := cmp.Or(l.tenant, strings.Trim(serversTenant, "/"))
	return strings.TrimSuffix(authority, "/") + "/" + url.PathEscape(tenant) + "/oauth2/v2.0/token", nil
}

// token is called at each login, with what the server asks for.
func (l *entraLogin) token(ctx context.Context, resource, issuer string) (string, error) {
	tokenURL, err := l.tokenURL(issuer)
	if err != nil {
		return "", err
	}
	request := clientcredentials.Config{
		ClientID: l.client, ClientSecret: l.clientSecret, TokenURL: tokenURL, Scopes: []string{resource + "/.default"}, AuthStyle: oauth2.AuthStyleInParams,
	}
	if l.tokenFile != "" { // The kubelet renews it.
		assertion, err := os.ReadFile(l.tokenFile)
		if err != nil {
			return "", fault.New(api.ReasonSourceLoginFailed, "cannot read the pod's token for workload identity (%w): check AZURE_FEDERATED_TOKEN_FILE", err)
		}
		request.EndpointParams = url.Values{
			"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}, "client_assertion": {strings.TrimSpace(string(assertion))},
		}
	}
	token, err := request.Token(ctx)
	if err != nil {
		return "", l.explain(err)
	}
	return token.AccessToken, nil
}

func (l *entraLogin) explain(err error) error {
	says := err.Error()
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		says, _, _ = strings.Cut(cmp.Or(answer.ErrorDescription, answer.Response.Status), "\r\n") // Trace IDs follow.
		if status := answer.Response.StatusCode; status == http.StatusBadRequest || status == http.StatusUnauthorized {
			return fault.New(api.ReasonSourceLoginFailed, "Microsoft Entra refused the login in Secret %q (%s): "+
				"check the client ID, the tenant, and the application's secret or federated credential", l.secret, says)
		}
	}
	return fault.New(api.ReasonSourceUnreachable, "cannot get a token from Microsoft Entra for the login in Secret %q (%s): "+
		"check that Entra can be reached from here, and run again", l.secret, says)
}
