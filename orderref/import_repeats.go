package orderref

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/sekali/sekali/db"
)

// repeats finds the rows of a file that name an order or a payment again. It keeps only hashes, 16 bytes for each name.
// Two of a million names collide in one run out of thirty million, and a row is then refused.
type repeats struct {
	seed             maphash.Seed
	orders, payments []mention
}

// A mention is one row's word on a name.
type mention struct {
	name uint64
	line int32
	says uint32
}

// A repeat is a row whose order or payment is on an earlier line.
type repeat struct {
	line, first int32
	differs     bool
	payment     bool
}

func (r *repeats) add(row *db.ImportRow) {
	says := [...]any{row.Ref, row.Terms.Amount, row.Terms.Currency, row.Terms.Open, row.Terms.Source, row.Terms.ExpiresAt.UnixMilli(),
		row.Fulfilled, row.Ended, nil, nil}
	if p := row.Payment; p != nil {
		says[8] = [...]int64{int64(p.Amount), int64(p.RefundTotal), int64(p.ChargebackTotal)}
		if len(p.IDs) > 0 {
			name := [...]string{row.Source, p.IDs[0]}
			says[9] = name
			r.payments = append(r.payments, r.mention(row, maphash.Comparable(r.seed, name), maphash.String(r.seed, row.Ref)))
		}
	}
	r.orders = append(r.orders, r.mention(row, maphash.String(r.seed, row.Ref), maphash.Comparable(r.seed, says)))
}

func (r *repeats) mention(row *db.ImportRow, name, says uint64) mention {
	return mention{name, int32(row.Line), uint32(says)} //nolint:gosec // a hash may be cut, and no file has two billion lines
}

// list returns the repeats in the order of their lines, one for each. The first row to name something stands.
func (r *repeats) list() (found []repeat) {
	for kind, mentions := range [][]mention{r.orders, r.payments} {
		slices.SortFunc(mentions, func(a, b mention) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.line, b.line)) })
		var first mention
		for _, m := range mentions {
			if m.name != first.name {
				first = m
			} else if differs := m.says != first.says; differs || kind == 0 {
				found = append(found, repeat{m.line, first.line, differs, kind == 1})
			}
		}
	}
	r.orders, r.payments = nil, nil
	slices.SortStableFunc(found, func(a, b repeat) int { return cmp.Compare(a.line, b.line) })
	return slices.CompactFunc(found, func(a, b repeat) bool { return a.line == b.line })
}

func (r repeat) problem() error {
	if r.payment {
		return fmt.Errorf("its payment id is on line %d too, for another order", r.first)
	}
	return fmt.Errorf("it is on line %d too, with another amount, currency, status, source, payment or expiry", r.first)
}
