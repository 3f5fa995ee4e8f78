package db

import (
	"github.com/sekali/sekali/statemachine"
)

// probeSize is more than a callback writes. A smaller commit can fit in what a failed one left of the log.
const probeSize = 256 << 10

// Ready returns nil if the ledger can be written. After a failed commit it takes a real commit to pass.
func (s *Store) Ready() error {
	probing := false
	err := s.write(func(t *tx) error {
		if probing = probing || s.writer.failing; probing {
			s.writer.failing = false // until this commit fails too
			t.exec(`DELETE FROM probes`)
			t.exec(`INSERT INTO probes (filler) VALUES ($1)`, make([]byte, probeSize))
		}
		return nil
	})
	if err != nil || !probing {
		return err
	}
	return s.write(func(t *tx) error {
		t.exec(`DELETE FROM probes`)
		return nil
	})
}

// An Alert is an exception about the service itself.
type Alert struct {
	Merchant string
	Kind     statemachine.ExceptionKind
	// About tells it from the merchant's other alerts of its kind.
	About string
}

// SetAlert opens an alert with the detail or, where that is empty, closes it.
func (s *Store) SetAlert(alert Alert, detail string) error {
	cause := string(alert.Kind) + " " + alert.About
	return s.write(func(t *tx) error {
		if detail == "" {
			t.settle(alert.Merchant, cause)
		} else {
			t.raise(exception{merchant: alert.Merchant, kind: alert.Kind, cause: cause, detail: detail})
		}
		return nil
	})
}
