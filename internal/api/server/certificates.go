package server

import (
	"crypto/tls"
	"crypto/x509"
)

func (c *webConfig) requiresCertificate() bool {
	return c.tls != nil && (c.tls.ClientAuth == tls.RequireAnyClientCert || c.tls.ClientAuth == tls.RequireAndVerifyClientCert)
}

func (c *webConfig) verifiesCertificate() bool {
	return c.tls != nil && c.tls.ClientAuth >= tls.VerifyClientCertIfGiven
}

// acceptsCertificate repeats the handshake's checks, since a connection or a resumed session outlives the file that let it in.
func (c *webConfig) acceptsCertificate(state *tls.ConnectionState) bool {
	if c.tls == nil || c.tls.ClientAuth == tls.NoClientCert {
		return true
	}
	if state == nil || len(state.PeerCertificates) == 0 {
		return !c.requiresCertificate() && c.tls.VerifyPeerCertificate == nil
	}
	own := state.PeerCertificates[0]
	if c.verifiesCertificate() {
		options := x509.VerifyOptions{Roots: c.tls.ClientCAs, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
		for _, issuer := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(issuer)
		}
		if _, err := own.Verify(options); err != nil {
			return false
		}
	}
	return c.tls.VerifyPeerCertificate == nil || c.tls.VerifyPeerCertificate([][]byte{own.Raw}, nil) == nil
}
