package source

import (
	"crypto/tls"
	"crypto/x509"
	"errors"

	api "github.com/viewsync/viewsync/api/v1alpha1"
	"github.com/viewsync/viewsync/runner/internal/fault"
)

// TLSMode says how much of TLS a connection string asks for.
type TLSMode int

// The modes, from weakest to strongest.
const (
	TLSUnstated TLSMode = iota
	TLSOff
	TLSIfOffered
	TLSUnverified
	TLSVerifyCA
	TLSVerifyHost
)

// Mode returns the mode to use. A CA in the Secret is there to be checked against.
func (c Credentials) Mode(stated, byDefault TLSMode) TLSMode {
	switch hasCA := len(c.CA) > 0; {
	case stated == TLSUnstated && hasCA:
		return TLSVerifyHost
	case stated == TLSUnstated:
		return byDefault
	case stated != TLSOff && hasCA:
		return max(stated, TLSVerifyCA)
	}
	return stated
}

// Certificates returns the Secret's CA, or nil for the system's, and its client certificate.
func (c Credentials) Certificates() (roots *x509.CertPool, own []tls.Certificate, err error) {
	if len(c.CA) > 0 {
		roots = x509.NewCertPool()
		if !roots.AppendCertsFromPEM(c.CA) {
			return nil, nil, fault.New(api.ReasonSecretInvalid, "Secret %q: ca.crt holds no certificate: put the CA's certificate there in PEM form", c.Secret)
		}
	}
	if len(c.ClientCert)+len(c.ClientKey) > 0 {
		certificate, err := tls.X509KeyPair(c.ClientCert, c.ClientKey)
		if err != nil {
			return nil, nil, fault.New(api.ReasonSecretInvalid,
				"Secret %q: tls.crt and tls.key are no pair: put a client certificate and its unencrypted key there in PEM form", c.Secret)
		}
		own = append(own, certificate)
	}
	return roots, own, nil
}

// TLSConfig returns the configuration for a mode, which is nil for TLSOff.
func (c Credentials) TLSConfig(mode TLSMode, host string) (*tls.Config, error) {
	roots, own, err := c.Certificates()
	if err != nil || mode == TLSOff {
		return nil, err
	}
	config := &tls.Config{ServerName: host, RootCAs: roots, Certificates: own, InsecureSkipVerify: mode < TLSVerifyHost}
	if mode == TLSVerifyCA {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, roots) }
	}
	return config, nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	if len(chain) == 0 {
		return errors.New("the server sent no certificate")
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}
