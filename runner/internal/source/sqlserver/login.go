package sqlserver

import (
	"cmp"
	"errors"
	"strings"

	"github.com/viewsync/viewsync/runner/internal/source"
)

// login is a user and a password, or else an identity in Microsoft Entra.
type login struct {
	user, password string
	entra          *entraLogin
}

type loginMethod int

const (
	byPassword loginMethod = iota
	byClientSecret
	byWorkloadIdentity
)

// loginMethods lacks those that would look for a credential on the machine, or ask a person.
var loginMethods = map[string]loginMethod{
	"sqlpassword": byPassword, "notspecified": byPassword, "default": byPassword, "ntlm": byPassword,
	"activedirectoryserviceprincipal": byClientSecret, "activedirectoryapplication": byClientSecret,
	"azureactivedirectoryserviceprincipalsecret": byClientSecret, "activedirectoryworkloadidentity": byWorkloadIdentity,
}

func takeLogin(options *source.Options, credentials source.Credentials) (l login, err error) {
	l.user = cmp.Or(credentials.Username, options.Take("user", "userid", "uid", "username"))
	l.password = cmp.Or(credentials.Password, options.Take("password", "pwd"))
	var method loginMethod
	if source.Choose(options, &method, loginMethods, "authentication", "fedauth") != nil {
		return l, errors.New("its option authentication is not supported with that value; use a SQL login, or for Microsoft Entra " +
			"ActiveDirectoryServicePrincipal or ActiveDirectoryWorkloadIdentity")
	}
	if method != byPassword {
		entra, err := takeEntraLogin(options, method, l, credentials.Secret)
		return login{entra: entra}, err
	}

	integrated := strings.ToLower(options.Get("integratedsecurity", "trustedconnection"))
	switch domain := options.Take("domain"); {
	case l.user == "" && (integrated == "sspi" || source.Switch[integrated]):
		return l, errors.New(`it asks for the identity of a Windows session; give a SQL login, or DOMAIN\user, and its password`)
	case l.user == "":
		return l, errors.New("it names no user, and the Secret has no key username")
	case domain != "" && !strings.Contains(l.user, `\`):
		l.user = domain + `\` + l.user
	}
	return l, nil
}
