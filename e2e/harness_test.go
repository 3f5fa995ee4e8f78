package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sekali/sekali/internal/testenv"
)

// The secrets in baseConfig.
const (
	shopToken   = "shop-api-token-0123456789"
	otherToken  = "other-api-token-0123456789"
	serverKey   = "midtrans-server-key-0123456789"
	xenditToken = "xendit-callback-token-0123456789"
)

// baseConfig has two merchants. Nothing listens at its api_url, so no test reaches a real provider.
const baseConfig = `
[merchants.shop]
api_tokens = ["` + shopToken + `"]

[merchants.other]
api_tokens = ["` + otherToken + `"]

[sources.midtrans]
merchant = "shop"
provider = "midtrans"
environment = "sandbox"
secrets = ["` + serverKey + `"]
api_url = "{{nowhere}}"

[sources.xendit]
merchant = "shop"
provider = "xendit"
environment = "sandbox"
secrets = ["` + xenditToken + `"]
api_url = "{{nowhere}}"

[sources.other-midtrans]
merchant = "other"
provider = "midtrans"
environment = "sandbox"
secrets = ["` + serverKey + `"]
api_url = "{{nowhere}}"
`

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "sekali-e2e")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "sekali")
	code := 1
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", binary, "..").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build: %v\n%s", err, out)
	} else {
		code = testenv.OnEachDatabase(m)
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// A node is one sekali, with a folder, a configuration and a database of its own.
type node struct {
	t                   *testing.T
	dir, database       string
	listen, adminListen string
	nowhere             string
	// under is a program, with its arguments, that runs the binary.
	under   []string
	process *exec.Cmd
	log     lockedBuffer
}

// newNode writes a configuration and starts nothing. The text follows the top-level keys for listeners and database;
// "{{nowhere}}" in it is the URL of a server of the test's own that refuses every call.
func newNode(t *testing.T, config string) *node {
	t.Helper()
	n := &node{t: t, dir: t.TempDir(), database: "sekali.db", listen: freeAddress(t), adminListen: freeAddress(t), nowhere: refusingServer(t)}
	if testenv.OnPostgres() {
		n.database = testenv.PostgresDatabase(t)
	}
	n.configure(config)
	t.Cleanup(func() {
		n.kill()
		if t.Failed() {
			t.Logf("the server's log:\n%.6000s", n.log.String())
		}
	})
	return n
}

// serve starts a node.
func serve(t *testing.T, config string) *node {
	t.Helper()
	n := newNode(t, config)
	n.start()
	return n
}

func (n *node) configure(config string) {
	n.t.Helper()
	head := fmt.Sprintf("listen = %q\nadmin_listen = %q\ndatabase = %q\n", n.listen, n.adminListen, n.database)
	n.writeFile("sekali.toml", head+strings.ReplaceAll(config, "{{nowhere}}", n.nowhere))
}

// writeFile puts a file in the node's folder, where its commands run.
func (n *node) writeFile(name, content string) {
	n.t.Helper()
	if err := os.WriteFile(filepath.Join(n.dir, name), []byte(content), 0o600); err != nil {
		n.t.Fatal(err)
	}
}

var ports sync.Map

// freeAddress returns a loopback address that nothing listens on. Its port lies below those that the kernel gives to
// outgoing connections, so it stays free across a restart.
func freeAddress(t *testing.T) string {
	t.Helper()
	for port := 10000 + os.Getpid()%200*100; port < 32000; port++ {
		if _, taken := ports.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			defer listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("no free port")
	return ""
}

func (n *node) command(args ...string) *exec.Cmd {
	line := slices.Concat(n.under, []string{binary}, args)
	command := exec.Command(line[0], line[1:]...)
	command.Dir = n.dir
	return command
}

func (n *node) start() {
	n.t.Helper()
	n.process = n.command("serve")
	n.process.Stdout, n.process.Stderr = &n.log, &n.log
	if err := n.process.Start(); err != nil {
		n.t.Fatal(err)
	}
	eventually(n.t, "the server is ready", func() bool {
		resp, err := client.Get("http://" + n.adminListen + "/readyz")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
}

// stop sends SIGTERM, and fails unless the server exits 0.
func (n *node) stop() {
	n.t.Helper()
	if err := errors.Join(n.process.Process.Signal(syscall.SIGTERM), n.process.Wait()); err != nil {
		n.t.Fatalf("stop: %v", err)
	}
	n.process = nil
}

// kill is kill -9.
func (n *node) kill() {
	if n.process != nil {
		_, _ = n.process.Process.Kill(), n.process.Wait()
		n.process = nil
	}
}

// try runs a command, and returns what it printed and its exit code.
func (n *node) try(args ...string) (stdout, stderr string, code int) {
	n.t.Helper()
	var out, complaints bytes.Buffer
	command := n.command(args...)
	command.Stdout, command.Stderr = &out, &complaints
	if err := command.Run(); command.ProcessState == nil {
		n.t.Fatal(err)
	}
	return out.String(), complaints.String(), command.ProcessState.ExitCode()
}

// run runs a command that must succeed, and returns its standard output.
func (n *node) run(args ...string) string {
	n.t.Helper()
	stdout, stderr, code := n.try(args...)
	if code != 0 {
		n.t.Fatalf("sekali %s: exit %d\n%s%s", strings.Join(args, " "), code, stdout, stderr)
	}
	return stdout
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(text []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(text)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// eventually waits for a condition, for longer than a busy machine needs.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(45 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.500s", err, cmp.Or(text, "an empty text"))
	}
	return value
}

// equal compares two values as they print.
func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%.3000s", want, text)
		}
	}
}
