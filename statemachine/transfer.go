package statemachine

import (
	"cmp"
	"time"
)

// A Transfer tells apart the payments to a reusable account, where the provider gives them all one id.
// Either field may be empty.
type Transfer struct {
	// Receipt is the bank's or wallet's own number for it.
	Receipt string `json:"receipt,omitempty"`
	// At is when it was made.
	At time.Time `json:"at,omitzero"`
}

// Differs reports whether two reports under one id are about two transfers. Receipts prove it. Times only suggest it,
// and so count only on an open order, which expects many payments.
func (t Transfer) Differs(other Transfer, open bool) bool {
	if t.Receipt != "" && other.Receipt != "" {
		return t.Receipt != other.Receipt
	}
	return open && !t.At.IsZero() && !other.At.IsZero() && !t.At.Equal(other.At)
}

// Name is the id of a transfer that is not the first under a shared id.
func (t Transfer) Name(shared string) string {
	return shared + "/" + cmp.Or(t.Receipt, t.At.UTC().Format(time.RFC3339Nano))
}

// with fills in what t lacks from another report of the same transfer.
func (t Transfer) with(other Transfer) Transfer {
	return Transfer{cmp.Or(t.Receipt, other.Receipt), cmp.Or(t.At, other.At)}
}
