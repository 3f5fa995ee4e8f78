package orderref

import (
	"cmp"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/statemachine"
)

// A Registration is an order's terms as the shop wrote them.
type Registration struct {
	Amount, Currency  string
	Open              bool
	Source, ExpiresAt string
}

// Register registers an order. First is false where it was registered already.
func (d Desk) Register(ref string, r Registration, by db.Actor) (first bool, err error) {
	if err := required("ref", ref); err != nil {
		return false, err
	}
	terms, err := d.terms(r)
	if err != nil {
		return false, err
	}
	return d.Store.Register(d.Merchant, ref, terms, by)
}

func (d Desk) terms(r Registration) (terms statemachine.Terms, err error) {
	terms.Open, terms.Source, terms.LookupAfter = r.Open, r.Source, d.lookupAfter(r.Source)
	if r.Source != "" {
		if _, err := d.source(r.Source); err != nil {
			return terms, err
		}
	}
	if terms.Currency, err = parseCurrency(r.Currency); err != nil {
		return terms, err
	}
	switch {
	case r.Open && r.Amount != "":
		return terms, statemachine.BadField("amount", "does not apply to an open order.")
	case r.Open && r.ExpiresAt != "":
		return terms, statemachine.BadField("expires_at", "does not apply to an open order.")
	case r.Open:
		return terms, nil
	}
	if terms.Amount, err = parseAmount(r.Amount, terms.Currency); err != nil {
		return terms, err
	}
	terms.ExpiresAt, err = parseTime("expires_at", r.ExpiresAt)
	return terms, err
}

// An Amendment changes some of an order's terms. What is empty or nil stays; an empty Source or ExpiresAt is removed.
type Amendment struct {
	Amount, Currency  string
	Source, ExpiresAt *string
}

// Amend reprices an order that holds no money, or gives it another source or expiry.
func (d Desk) Amend(ref string, a Amendment, by db.Actor) error {
	if a == (Amendment{}) {
		return statemachine.BadField("amount", "is required, unless source or expires_at is given.")
	}
	return d.Store.Amend(d.Merchant, ref, func(old statemachine.Terms) (statemachine.Terms, error) {
		r := Registration{Amount: a.Amount, Currency: cmp.Or(a.Currency, string(old.Currency)), Open: old.Open}
		if currency, _ := parseCurrency(r.Currency); r.Amount == "" && !old.Open && currency == old.Currency {
			r.Amount = old.Amount.Format(old.Currency)
		}
		if a.Source != nil {
			r.Source = *a.Source
		}
		if a.ExpiresAt != nil {
			r.ExpiresAt = *a.ExpiresAt
		} else if !old.ExpiresAt.IsZero() {
			r.ExpiresAt = old.ExpiresAt.Format(time.RFC3339Nano)
		}
		terms, err := d.terms(r)
		if a.Source == nil {
			terms.Source, terms.LookupAfter = old.Source, d.lookupAfter(old.Source)
		}
		return terms, err
	}, by)
}
