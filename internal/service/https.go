package service

import (
	"crypto/tls"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"

	"github.com/sekali/sekali/internal/config"
)

// tlsConfig returns how listen speaks HTTPS, or nil if it does not.
func (s *Service) tlsConfig(settings *config.TLS) *tls.Config {
	if !settings.On() {
		return nil
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"}}
	if len(settings.Domains) == 0 {
		secure.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.config.Load().TLS.Certificate, nil }
		return secure
	}
	manager := &autocert.Manager{
		Prompt: autocert.AcceptTOS, Email: settings.Email, Cache: autocert.DirCache(settings.Folder),
		HostPolicy: autocert.HostWhitelist(settings.Domains...), Client: &acme.Client{DirectoryURL: settings.Directory},
	}
	noisy := s.log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute})
	secure.NextProtos = append(secure.NextProtos, acme.ALPNProto)
	secure.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if hello.ServerName == "" { // some providers' clients name no server
			hello.ServerName = settings.Domains[0]
		}
		certificate, err := manager.GetCertificate(hello)
		if err != nil {
			// A stranger chooses the name, which can be 64 KiB long and which the error repeats.
			noisy.Warn().Str("domain", fmt.Sprintf("%.253s", hello.ServerName)).
				Str(zerolog.ErrorFieldName, fmt.Sprintf("%.1000s", err)).Msg("no certificate")
		}
		return certificate, err
	}
	return secure
}

// orderCertificates gets each domain's certificate now, since ordering one takes longer than a provider waits.
func orderCertificates(secure *tls.Config, domains []string) {
	for _, domain := range domains {
		hello := &tls.ClientHelloInfo{ServerName: domain, CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256}}
		go func() { _, _ = secure.GetCertificate(hello) }() // it logs its failure, and a later connection tries again
	}
}
