package db

import (
	"os"
	"testing"

	"github.com/sekali/sekali/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.OnEachDatabase(m)) }

// openStore opens an empty ledger for the length of a test.
func openStore(t *testing.T) *Store {
	t.Helper()
	return openStoreAt(t, newLocation(t))
}

// newLocation is where a new, empty ledger can be opened.
func newLocation(t *testing.T) string {
	t.Helper()
	return testenv.Database(t)
}

func openStoreAt(t *testing.T, location string) *Store {
	t.Helper()
	store, err := Open(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	})
	return store
}

func TestANewLedgerCanBeWritten(t *testing.T) {
	t.Parallel()
	if err := openStore(t).Ready(); err != nil {
		t.Fatal(err)
	}
}
