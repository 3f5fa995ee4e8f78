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
	hourMillis = 3600000
	blockSize  = 4096
	// Adding 0 drops a column's type affinity, with which SQLite would not match it to the index's expression.
	blocksWithAmount = `WITH RECURSIVE blocks (hour, block) AS (
			SELECT column1, CAST(-1 AS BIGINT) FROM (VALUES %s) hours
			UNION ALL SELECT hour, (SELECT id / 4096 FROM payments WHERE paid_at IS NOT NULL AND paid_at / 3600000 = hour + 0
				AND id / 4096 > block + 0 ORDER BY id / 4096 LIMIT 1) FROM blocks WHERE block IS NOT NULL
		) SELECT hour, block FROM blocks WHERE (SELECT id FROM payments WHERE paid_at IS NOT NULL
			AND paid_at / 3600000 = hour + 0 AND id / 4096 = block + 0 AND amount = $1 LIMIT 1) IS NOT NULL ORDER BY block`
)

// A probe is one indexed query of a search. Those by amount each read one block of ids.
type probe struct {
	*selection
	block int64
}

func (s Search) payments() *selection {
	// CROSS JOIN has SQLite start from the payment.
	q := selecting(`SELECT p.id, o.merchant, o.ref, p.state FROM payments p CROSS JOIN orders o`).where("o.id = p.order_id")
	return oneOf(q, "o.merchant || ''", s.Merchants)
}

// probes returns the queries that can fill a page, with blocks in the page's order.
func (s Search) probes(ctx context.Context, from reader, page Page) (probes []probe, err error) {
	if s.Text != "" {
		for _, q := range s.byText() {
			probes = append(probes, probe{selection: q})
		}
		return probes, nil
	}
	args, hours := []any{int64(s.Amount)}, []string{}
	for hour := s.From.UnixMilli() / hourMillis; hour*hourMillis < s.Until.UnixMilli(); hour++ {
		args = append(args, hour)
		hours = append(hours, fmt.Sprintf("(CAST($%d AS BIGINT))", len(args)))
	}
	err = read(ctx, from, fmt.Sprintf(blocksWithAmount, strings.Join(hours, ", ")), args, func(rows *sql.Rows) error {
		var hour, block int64
		err := rows.Scan(&hour, &block)
		if at := page.After / blockSize; page.After == 0 || block == at || (block < at) == page.Newest {
			probes = append(probes, probe{s.payments().
				where("p.paid_at / 3600000 = ? AND p.id / 4096 = ? AND p.amount = ?", hour, block, int64(s.Amount)).
				where("p.paid_at >= ? AND p.paid_at < ?", millis(s.From), millis(s.Until)), block})
		}
		return err
	})
	if page.Newest {
		slices.Reverse(probes)
	}
	return probes, err
}

// byText returns one query for each way that a payment can match the text.
func (s Search) byText() []*selection {
	all := []*selection{s.payments().where("p.va_number = ?", s.Text), s.payments().where("p.rrn = ?", s.Text)}
	var refs []name
	for _, merchant := range s.Merchants {
		refs = append(refs, name{merchant, s.Text})
		if ref := statemachine.GatewayRefIn(s.Text); ref != "" {
			all = append(all, s.payments().where("p.order_id = (SELECT order_id FROM attempts WHERE merchant = ? AND gateway_ref = ?)", merchant, ref))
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
		all = append(all, s.payments().where("p.order_id = (SELECT id FROM orders WHERE merchant = ? AND ref = ?)", ref.scope, ref.text))
	}
	for _, names := range []string{"payment_names", "payment_parents", "payment_parts"} {
		all = append(all, s.payments().where("p.id IN (SELECT payment_id FROM "+names+" WHERE name = ? AND source IN "+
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
	probes, err := search.probes(ctx, s.reads, page)
	if err != nil {
		return found, err
	}
	for i, probe := range probes {
		if len(hits) >= page.limit() && (found.More || len(hits) > page.limit()) && probe.block != probes[i-1].block {
			break // the page is full, and later blocks lie beyond it
		}
		list, err := readPage(ctx, s.reads, probe.selection, "p.id", page, func(rows *sql.Rows) (h hit, id int64, err error) {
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
