package e2e

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/statemachine"
)

const domain = "pay.sekali.test"

// writeCertificate puts a new self-signed cert.pem and key.pem in the node's folder, and returns a pool that trusts them.
func (n *node) writeCertificate() *x509.CertPool {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{DNSNames: []string{domain}, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		n.t.Fatal(err)
	}
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	n.writeFile("cert.pem", string(certificate))
	n.writeFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return trusting(certificate)
}

func trusting(certificate []byte) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certificate)
	return pool
}

// overTLS makes one request on a connection of its own, and returns the body of the reply.
func overTLS(req *http.Request, settings *tls.Config) ([]byte, error) {
	secure := &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{TLSClientConfig: settings, DisableKeepAlives: true}}
	resp, err := secure.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

func (n *node) payOverTLS(settings *tls.Config) error {
	callback := signed(n.t, "midtrans", notice("INV-1", "t1", statemachine.Paid, 10000))
	req, _ := http.NewRequestWithContext(n.t.Context(), http.MethodPost, "https://"+n.listen+"/hooks/midtrans", bytes.NewReader(callback.Body))
	_, err := overTLS(req, settings)
	return err
}

func TestHTTPSFromFilesThatAReloadRenews(t *testing.T) {
	t.Parallel()
	const config = "[tls]\ncert_file = \"cert.pem\"\nkey_file = \"key.pem\"\n" + baseConfig
	n := newNode(t, config)
	first := n.writeCertificate()
	contains(t, n.run("check"), "https://"+n.listen+"/hooks/midtrans")
	n.start()
	old := n.payOverTLS(&tls.Config{RootCAs: first, MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11})
	contains(t, fmt.Sprint(old), "protocol version")
	equal(t, "TLS 1.2", n.payOverTLS(&tls.Config{RootCAs: first, MaxVersion: tls.VersionTLS12}), nil)
	equal(t, "status", n.status("INV-1"), "paid")

	n.writeFile("cert.pem", "half written")
	n.reload(config, "reload refused")
	equal(t, "the old certificate", n.payOverTLS(&tls.Config{RootCAs: first}), nil)
	second := n.writeCertificate()
	n.reload(config, "configuration reloaded")
	equal(t, "the new certificate", n.payOverTLS(&tls.Config{RootCAs: second}), nil)
}

// beside runs a program in the node's folder until stop is called or the test ends, and waits for it to listen.
func (n *node) beside(address, program string, args ...string) (stop func()) {
	if _, err := exec.LookPath(program); err != nil {
		testenv.Lack(n.t, program+", from Debian's pebble")
	}
	command := exec.Command(program, args...)
	command.Dir, command.Stdout, command.Stderr = n.dir, &n.log, &n.log
	command.Env = append(os.Environ(), "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0")
	if err := command.Start(); err != nil {
		n.t.Fatal(err)
	}
	stop = func() { _, _ = command.Process.Kill(), command.Wait() }
	n.t.Cleanup(stop)
	eventually(n.t, program+" listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return stop
}

func TestHTTPSByACME(t *testing.T) {
	directory, management, dns, dnsManagement := freeAddress(t), freeAddress(t), freeAddress(t), freeAddress(t)
	n := newNode(t, fmt.Sprintf("[tls]\nacme_domains = [%q]\nacme_directory = \"https://%s/dir\"\n", domain, directory)+baseConfig)
	pebble := n.writeCertificate()
	t.Setenv("SSL_CERT_FILE", filepath.Join(n.dir, "cert.pem"))
	_, port, _ := net.SplitHostPort(n.listen)
	n.writeFile("pebble.json", fmt.Sprintf(`{"pebble": {"listenAddress": %q, "managementListenAddress": %q,
		"certificate": "cert.pem", "privateKey": "key.pem", "httpPort": %s, "tlsPort": %[3]s}}`, directory, management, port))
	n.beside(dnsManagement, "pebble-challtestsrv", "-dns01", dns, "-management", dnsManagement,
		"-http01=", "-https01=", "-tlsalpn01=", "-defaultIPv6=")
	stopPebble := n.beside(directory, "pebble", "-config", "pebble.json", "-dnsserver", dns)
	var root []byte
	eventually(t, "pebble gives its root", func() bool {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+management+"/roots/0", nil)
		root, _ = overTLS(req, &tls.Config{RootCAs: pebble})
		return len(root) > 0
	})

	n.start()
	eventually(t, "the certificate is ordered with no request to prompt it", func() bool {
		_, err := os.Stat(filepath.Join(n.dir, "acme", domain))
		return err == nil
	})
	provider := &tls.Config{RootCAs: trusting(root), ServerName: domain}
	equal(t, "callback", n.payOverTLS(provider), nil)
	equal(t, "status", n.status("INV-1"), "paid")

	n.stop()
	stopPebble()
	n.start()
	equal(t, "after a restart, with no authority to ask", n.payOverTLS(provider), nil)
}
