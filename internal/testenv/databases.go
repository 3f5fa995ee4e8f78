package testenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// testSettings suit a server that tests crash, but whose machine stays up. With synchronous_commit off, a commit that
// sekali does not have synced is lost in such a crash.
var testSettings = []string{"fsync=off", "synchronous_commit=off", "full_page_writes=off", "max_connections=400"}

var (
	onPostgres bool
	// shared is the test binary's one server, started when it is first needed.
	shared     *Postgres
	findShared = sync.OnceValue(func() (err error) {
		shared, err = FindPostgres(testSettings...)
		return err
	})
)

// OnEachDatabase runs a package's tests on SQLite and then on PostgreSQL, and returns the exit code for TestMain.
// SEKALI_TEST_DATABASE picks just one: sqlite or postgres.
func OnEachDatabase(m *testing.M) (code int) {
	databases := []string{"sqlite", "postgres"}
	switch only := os.Getenv("SEKALI_TEST_DATABASE"); only {
	case "":
	case "sqlite", "postgres":
		databases = []string{only}
	default:
		fmt.Println("SEKALI_TEST_DATABASE must be sqlite or postgres")
		return 2
	}
	for _, database := range databases {
		onPostgres = database == "postgres"
		if failed := m.Run(); failed != 0 {
			fmt.Println("The failures above were on", database)
			code = failed
		}
	}
	if shared != nil {
		shared.Close()
	}
	return code
}

// OnPostgres reports whether this is the run on PostgreSQL.
func OnPostgres() bool { return onPostgres }

// OnlyOnSQLite skips a test in the run on PostgreSQL.
func OnlyOnSQLite(t testing.TB) {
	t.Helper()
	if onPostgres {
		t.Skip("runs on SQLite")
	}
}

// OnlyOnPostgres skips a test in the run on SQLite.
func OnlyOnPostgres(t testing.TB) {
	t.Helper()
	if !onPostgres {
		t.Skip("runs on PostgreSQL")
	}
}

// Database returns the location of a new, empty database of the kind that this run is on.
func Database(t testing.TB) string {
	t.Helper()
	if onPostgres {
		return PostgresDatabase(t)
	}
	return filepath.Join(t.TempDir(), "sekali.db")
}

// PostgresDatabase returns the URL of a new, empty database. A test that calls it runs only in the run on PostgreSQL.
func PostgresDatabase(t testing.TB) string {
	t.Helper()
	OnlyOnPostgres(t)
	needPostgres(t, findShared())
	location, drop, err := shared.CreateDatabase()
	needPostgres(t, err)
	t.Cleanup(func() { needPostgres(t, drop()) })
	return location
}

// OwnPostgres starts a server that one test may crash. Such a test runs only in the run on PostgreSQL.
func OwnPostgres(t testing.TB) *Postgres {
	t.Helper()
	OnlyOnPostgres(t)
	server, err := StartPostgres(testSettings...)
	needPostgres(t, err)
	t.Cleanup(server.Close)
	return server
}

func needPostgres(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNoPostgres) {
		Lack(t, "PostgreSQL's server programs, such as Debian's postgresql package")
	} else if err != nil {
		t.Fatal(err)
	}
}
