package db

import (
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sekali/sekali/internal/testenv"
)

func TestTheFilesArePrivateToTheirOwner(t *testing.T) {
	t.Parallel()
	testenv.OnlyOnSQLite(t)
	if runtime.GOOS == "windows" {
		t.Skip("files have no mode")
	}
	made, touched := filepath.Join(t.TempDir(), "odd ?#%41.db"), newLocation(t)
	if err := os.WriteFile(touched, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{made, touched} {
		d := deskOn(t, openStoreAt(t, path))
		d.send(paidFact("A", 100, "t1"))
		for _, suffix := range []string{"", "-wal", "-shm"} {
			info, err := os.Stat(path + suffix)
			d.must(err)
			d.expect(info.Name(), info.Mode(), "-rw-------")
		}
	}
}

func TestTheWriterSyncsEveryCommit(t *testing.T) {
	t.Parallel()
	testenv.OnlyOnSQLite(t)
	d := newDesk(t)
	var journal, synchronous string
	d.must(d.write(func(t *tx) error {
		t.query(`SELECT * FROM pragma_journal_mode, pragma_synchronous`, nil, func(rows *sql.Rows) error {
			return rows.Scan(&journal, &synchronous)
		})
		return nil
	}))
	d.expect("journal_mode, and synchronous as FULL", journal+" "+synchronous, "wal 2")
}
