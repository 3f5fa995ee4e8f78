package db

import (
	"cmp"
	"database/sql"
	"slices"

	"github.com/sekali/sekali/internal/view"
)

// Resolve closes an exception of one of the merchants, with the actor's reason as its note. One that is closed already
// stays as it is.
func (s *Store) Resolve(merchants []string, id int64, by Actor) (x view.Exception, err error) {
	err = s.write(func(t *tx) error {
		x = view.Exception{}
		t.load(`SELECT `+exceptionColumns+` FROM exceptions WHERE id = $1`, []any{id}, func(rows *sql.Rows) (err error) {
			x, _, err = scanException(rows)
			return err
		})
		if !slices.Contains(merchants, x.Merchant) {
			x = view.Exception{}
			return ErrNotFound
		}
		if x.Status == ExceptionResolved {
			return nil
		}
		x.Status, x.ResolvedAt = ExceptionResolved, view.Time(t.now)
		x.ResolvedBy, x.Note = prose(cmp.Or(by.Name, string(by.Origin))), prose(by.Reason)
		t.run(`UPDATE exceptions SET status = 'resolved', resolved_at = $2, resolved_by = $3, note = $4 WHERE id = $1`,
			id, millis(t.now), x.ResolvedBy, x.Note)
		var cause string
		t.load(`SELECT cause FROM exceptions WHERE id = $1`, []any{id}, func(rows *sql.Rows) error { return rows.Scan(&cause) })
		t.resolveAttempt(x.Merchant, cause, by)
		return nil
	})
	return x, err
}
