package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/statemachine"
)

// nodeOn is newNode on a given database.
func nodeOn(t *testing.T, database, config string) *node {
	t.Helper()
	n := newNode(t, "")
	n.database = database
	n.configure(config)
	return n
}

func mustParseURL(t *testing.T, text string) *url.URL {
	t.Helper()
	address, err := url.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return address
}

func restart(t *testing.T, server *testenv.Postgres) {
	t.Helper()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
}

func TestAnOutageOfPostgreSQLIsAnswered503AndOutlasted(t *testing.T) {
	t.Parallel()
	server := testenv.OwnPostgres(t)
	n := nodeOn(t, server.URL, baseConfig)
	n.start()
	n.pay(1)
	server.Crash()

	status, _ := n.post("midtrans", signed(t, "midtrans", notice("INV-2", "t2", statemachine.Paid, 10000)))
	equal(t, "a callback", status, http.StatusServiceUnavailable)
	for path, want := range map[string]int{"/readyz": 503, "/v1/orders/INV-1": 503, "/healthz": 200} {
		equal(t, path, n.call(http.MethodGet, path, "").status, want)
	}
	_, complaint, code := nodeOn(t, server.URL, baseConfig).try("serve")
	equal(t, "exit code of a node that starts now", code, 1)
	contains(t, complaint, "cannot connect to the PostgreSQL database postgres at 127.0.0.1:")

	restart(t, server)
	eventually(t, "it is ready again", func() bool { return n.call(http.MethodGet, "/readyz", "").status == http.StatusOK })
	equal(t, "the callback acknowledged just before the crash", n.pay(1), "duplicate")
	equal(t, "the refused callback, sent again", n.pay(2), "applied")
	contains(t, n.log.String(), "fsync = off")
	password, _ := mustParseURL(t, server.URL).User.Password()
	equal(t, "the password is shown", strings.Contains(n.log.String()+complaint+n.run("check")+n.run("check", "--json"), password), false)
}

func TestThePasswordOfPostgreSQLIsNeverShown(t *testing.T) {
	t.Parallel()
	const password = "wrong-horse-battery"
	address := mustParseURL(t, testenv.PostgresDatabase(t))
	address.User, address.Path = url.UserPassword("nobody", password), "/no_such_database"
	file := nodeOn(t, "sekali.db", baseConfig)
	file.run("check")
	for _, location := range []string{
		address.String(),
		fmt.Sprintf("host=%s port=%s user=nobody dbname=no_such_database password=%s", address.Hostname(), address.Port(), password),
		strings.Replace(address.String(), "postgres", "postgre", 1),
		strings.Replace(address.String(), "://", ":/", 1),
		strings.Replace(address.String(), password, "1/"+password, 1),
	} {
		direct, indirect := nodeOn(t, location, baseConfig), nodeOn(t, "file:database.txt", baseConfig)
		indirect.writeFile("database.txt", location+"\n")
		for n, commands := range map[*node][][]string{
			direct:   {{"check"}, {"serve"}, {"backup", "x.db"}},
			indirect: {{"check", "--json"}},
			file:     {{"copy", "--to", location}, {"copy", location}},
		} {
			for _, args := range commands {
				if stdout, stderr, code := n.try(args...); code != 1 || strings.Contains(stdout+stderr, password) {
					t.Errorf("%s on %s: exit %d\n%s%s", args[0], location, code, stdout, stderr)
				}
			}
		}
		left, _ := os.ReadDir(direct.dir)
		equal(t, "files beside the configuration", len(left), 1)
	}
}

func TestBackupOnPostgreSQLNamesItsTool(t *testing.T) {
	t.Parallel()
	testenv.OnlyOnPostgres(t)
	_, stderr, code := newNode(t, baseConfig).try("backup", "copy.db")
	equal(t, "exit code", code, 1)
	contains(t, stderr, "pg_dump")
}

func TestALedgerMovesToPostgreSQLWhole(t *testing.T) {
	t.Parallel()
	target := testenv.PostgresDatabase(t)
	shop := &sequenceShop{}
	shop.closed.Store(true)
	config := baseConfig + shop.destination(t)
	n := nodeOn(t, "sekali.db", config)
	_, stderr, _ := n.try("copy", "--to", target)
	contains(t, stderr, "no ledger to copy")
	n.start()
	for number := range int64(20) {
		n.pay(number)
	}
	n.send("midtrans", notice("INV-1", "second", statemachine.Paid, 10000))
	n.post("midtrans", fixtures.Callback{Body: []byte{}})
	n.post("midtrans", fixtures.Callback{Body: []byte("\x00\xff")})
	paths := []string{"/v1/events", "/v1/orders", "/v1/orders/INV-1"}
	before, cursor := map[string]string{}, n.feedEnd()
	for _, path := range paths {
		before[path] = n.call(http.MethodGet, path, "").body
	}
	_, stderr, _ = n.try("copy", "--to", target)
	contains(t, stderr, "in use by a running")
	n.stop()

	moved := nodeOn(t, target, config)
	moved.run("check")
	stdout, stderr, code := n.try("copy", "--to", target, "--json")
	equal(t, "exit code", code, 0)
	contains(t, stderr, "100%")
	contains(t, fmt.Sprint(decode[struct{ Tables []db.CopiedTable }](t, stdout)), "{orders 20}", "{payments 21}")
	_, stderr, _ = n.try("copy", "--to", target)
	contains(t, stderr, "already holds data")

	for _, args := range [][]string{{"orders", "show", "INV-1"}, {"exceptions", "list"}, {"callbacks", "list", "--json"}} {
		equal(t, fmt.Sprint(args), moved.run(args...), n.run(args...))
	}
	moved.start()
	for _, path := range paths {
		equal(t, path, moved.call(http.MethodGet, path, "").body, before[path])
	}
	equal(t, "a resend", moved.pay(3), "duplicate")
	equal(t, "a new callback", moved.pay(20), "applied")
	equal(t, "events after the old cursor", len(get[struct{ Events []event }](moved, "/v1/events?after="+cursor).Events), 1)
	shop.closed.Store(false)
	shop.awaitInSequence(t, moved.events())
}

func TestACopyThatDoesNotAddUpIsNotKept(t *testing.T) {
	t.Parallel()
	target := testenv.PostgresDatabase(t)
	n, moved := nodeOn(t, "sekali.db", baseConfig), nodeOn(t, target, baseConfig)
	n.start()
	n.pay(1)
	n.stop()
	moved.run("check")
	conn, err := pgx.Connect(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `CREATE FUNCTION shave() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.amount := NEW.amount - 1; RETURN NEW; END';
		CREATE TRIGGER shave BEFORE INSERT ON payments FOR EACH ROW EXECUTE FUNCTION shave()`)
	if err != nil {
		t.Fatal(err)
	}
	_, stderr, code := n.try("copy", "--to", target)
	equal(t, "exit code", code, 1)
	contains(t, stderr, "table payments", "amount", "nothing was kept")
	contains(t, moved.run("orders", "list"), "No orders")
}
