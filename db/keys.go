package db

import (
	"database/sql"

	"github.com/sekali/sekali/statemachine"
)

// A requestKey is an idempotency key, with a fingerprint of the request that it came with.
type requestKey struct {
	merchant, text, fingerprint string
}

// recall returns the id of what a key's first request made, or 0 for a new key. It refuses another request under the key.
func (t *tx) recall(key requestKey) (subjectID int64, err error) {
	fingerprint := key.fingerprint
	t.load(`SELECT fingerprint, subject_id FROM request_keys WHERE merchant = $1 AND name = $2`, []any{key.merchant, key.text},
		func(rows *sql.Rows) error { return rows.Scan(&fingerprint, &subjectID) })
	if fingerprint != key.fingerprint {
		return 0, statemachine.Contradict("Idempotency-Key", "This Idempotency-Key was used for another order or another payload.")
	}
	return subjectID, nil
}

func (t *tx) remember(key requestKey, subjectID int64) {
	t.run(`INSERT INTO request_keys (merchant, name, fingerprint, subject_id) VALUES ($1, $2, $3, $4)`,
		key.merchant, key.text, key.fingerprint, subjectID)
}
