package simulation

import (
	"database/sql"
	"errors"
	"fmt"

	"github.com/sekali/sekali/internal/testenv"
)

func (w *world) openRaw() {
	driver, location := "sqlite", "file:"+w.config.Database+"?_busy_timeout=200"
	if testenv.OnPostgres() {
		driver, location = "pgx", w.config.Database
	}
	var err error
	w.raw, err = sql.Open(driver, location)
	w.must(err)
	w.t.Cleanup(func() { w.must(w.raw.Close()) })
}

func (w *world) exec(onSQLite, onPostgres string) {
	statement := onSQLite
	if testenv.OnPostgres() {
		statement = onPostgres
	}
	w.await("the database takes "+statement, func() error {
		_, err := w.raw.Exec(statement)
		return err
	})
}

// failCommits has the database refuse about one in so many of the transactions that store something new. Each of them
// ends by moving the ledger's counter. On PostgreSQL it is the COMMIT itself that fails.
func (w *world) failCommits(oneIn int) {
	when := fmt.Sprintf("FOR EACH ROW WHEN (NEW.last_id %% %d = 0)", oneIn)
	w.exec(`CREATE TRIGGER refuse BEFORE UPDATE ON ledger `+when+` BEGIN SELECT RAISE(ABORT, 'refused'); END`,
		`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''refused''; END';
		CREATE CONSTRAINT TRIGGER refuse AFTER UPDATE ON ledger INITIALLY DEFERRED `+when+` EXECUTE FUNCTION refuse()`)
}

func (w *world) allowCommits() { w.exec(`DROP TRIGGER refuse`, `DROP FUNCTION refuse CASCADE`) }

func (w *world) restart() {
	w.stop()
	w.start()
	w.restarts.Add(1)
}

// crash is a restart in which the service can store none of its last work, such as which events it has delivered.
func (w *world) crash() {
	w.failCommits(1)
	w.stop()
	w.allowCommits()
	// The dead service's leases end now, to spare the wait.
	const endLeases = `UPDATE destinations SET lease_until = NULL`
	w.exec(endLeases, endLeases)
	w.restart()
}

// settle waits until every held callback is confirmed and every event delivered.
func (w *world) settle() {
	w.await("held callbacks are confirmed", func() error {
		// A question whose answer could not be stored is asked again when its lease ends, which is brought forward here.
		hurried, err := w.raw.Exec(`UPDATE confirmations SET ask_at = held_at`)
		if err != nil {
			return err
		}
		if left, err := hurried.RowsAffected(); left > 0 || err != nil {
			return errors.Join(err, fmt.Errorf("%d are left", left))
		}
		return nil
	})
	w.await("the shop has every event", func() error {
		states, err := w.beside.store.DestinationStates(w.t.Context(), merchants)
		for _, state := range states {
			if state.Backlog > 0 {
				return fmt.Errorf("%+v", state)
			}
		}
		return err
	})
}
