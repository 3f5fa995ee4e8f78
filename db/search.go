package db

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// A Search picks payments of some merchants: by Text if that is set, and otherwise by Amount and time.
type Search struct {
	Merchants []string
	Sources   []*Source
	// Text is an order's or a gateway's reference, a provider's id, a virtual account number or an RRN.
	Text string
	// Amount is in the minor units of the currencies that Counts accepts. It was paid from From until before Until.
	Amount      money.Amount
	Counts      func(money.Currency) bool
	From, Until time.Time
}

// The index on amounts leads with the hour of payment and a block of ids, so that new entries fall on a page or two
// however busy the hour is. A search steps from block to block within each hour.
const (
	hourMillis    = 3600000
	paidForAmount = `p.id IN (WITH RECURSIVE blocks (hour, block) AS (
			SELECT column1, CAST(-1 AS BIGINT) FROM (VALUES %s) hours
			UNION ALL SELECT hour, (SELECT id / 4096 FROM payments WHERE paid_at IS NOT NULL AND paid_at / 3600000 = hour
				AND id / 4096 > block ORDER BY id / 4096 LIMIT 1) FROM blocks WHERE block IS NOT NULL
		) SELECT id FROM blocks CROSS JOIN payments
		WHERE paid_at IS NOT NULL AND paid_at / 3600000 = hour AND id / 4096 = block AND amount = ?)`
)

// selections returns one indexed query for each way that a payment can match.
func (s Search) selections() []*selection {
	payments := func() *selection {
		// CROSS JOIN has SQLite start from the payment.
		q := selecting(`SELECT p.id, o.merchant, o.ref, p.state FROM payments p CROSS JOIN orders o`).where("o.id = p.order_id")
		return oneOf(q, "o.merchant || ''", s.Merchants)
	}
	if s.Text == "" {
		var hours []any
		for hour := s.From.UnixMilli() / hourMillis; hour*hourMillis < s.Until.UnixMilli(); hour++ {
			hours = append(hours, hour)
		}
		rows := strings.Join(slices.Repeat([]string{"(CAST(? AS BIGINT))"}, len(hours)), ", ")
		return []*selection{payments().where(fmt.Sprintf(paidForAmount, rows), append(hours, int64(s.Amount))...).
			where("p.paid_at >= ? AND p.paid_at < ?", millis(s.From), millis(s.Until))}
	}
	all := []*selection{payments().where("p.va_number = ?", s.Text), payments().where("p.rrn = ?", s.Text)}
	var refs []name
	for _, merchant := range s.Merchants {
		refs = append(refs, name{merchant, s.Text})
		if ref := statemachine.GatewayRefIn(s.Text); ref != "" {
			all = append(all, payments().where("p.order_id = (SELECT order_id FROM attempts WHERE merchant = ? AND gateway_ref = ?)", merchant, ref))
		}
	}
	sources := []any{s.Text, ManualSource}
	for _, source := range s.Sources {
		sources = append(sources, source.Name)
		if ref := (name{source.Merchant, source.OrderRef(s.Text)}); !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	for _, ref := range refs {
		all = append(all, payments().where("p.order_id = (SELECT id FROM orders WHERE merchant = ? AND ref = ?)", ref.scope, ref.text))
	}
	for _, names := range []string{"payment_names", "payment_parents"} {
		all = append(all, payments().where("p.id IN (SELECT payment_id FROM "+names+" WHERE name = ? AND source IN "+
			tuple(len(sources)-1)+")", sources...))
	}
	return all
}

// FindPayments lists the payments that a search picks.
func (s *Store) FindPayments(ctx context.Context, search Search, page Page) (List[view.FoundPayment], error) {
	type hit struct {
		view.FoundPayment
		id       int64
		currency money.Currency
	}
	var hits []hit
	found := List[view.FoundPayment]{Items: []view.FoundPayment{}, Next: page.After}
	for _, q := range search.selections() {
		list, err := readPage(ctx, s.reads, q, "p.id", page, func(rows *sql.Rows) (h hit, id int64, err error) {
			var p statemachine.Payment
			err = rows.Scan(&h.id, &h.Merchant, &h.OrderRef, jsonColumn(&p))
			h.Payment, h.currency = view.NewPayment(&p), p.Currency
			return h, h.id, err
		})
		if err != nil {
			return found, err
		}
		hits, found.More = append(hits, list.Items...), found.More || list.More
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Compare(a.id, b.id) })
	if hits = slices.CompactFunc(hits, func(a, b hit) bool { return a.id == b.id }); page.Newest {
		slices.Reverse(hits)
	}
	if len(hits) > page.limit() {
		hits, found.More = hits[:page.limit()], true
	}
	for _, h := range hits {
		if found.Next = h.id; search.Text != "" || search.Counts(h.currency) {
			found.Items = append(found.Items, h.FoundPayment)
		}
	}
	return found, nil
}
