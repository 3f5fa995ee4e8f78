package db

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// A report is held against the ledger in many short reads of many keys each, so that no snapshot keeps the log from being
// reset while callbacks arrive.

// A PaymentOnRecord is a payment with its place in the ledger.
type PaymentOnRecord struct {
	statemachine.Payment
	// Number is the ledger's own id for it.
	Number   int64
	OrderRef string
	// OrderSeenAt is when the ledger first heard of its order.
	OrderSeenAt time.Time
}

const recordColumns = `p.id, o.ref, o.created_at, p.state`

// scanRecord reads recordColumns, after any columns that come before them.
func scanRecord(rows *sql.Rows, before ...any) (*PaymentOnRecord, error) {
	p := &PaymentOnRecord{}
	var state sql.RawBytes
	if err := rows.Scan(append(before, &p.Number, &p.OrderRef, timeColumn(&p.OrderSeenAt), &state)...); err != nil {
		return nil, err
	}
	return p, json.Unmarshal(state, &p.Payment)
}

// readKeys reads the rows for many keys. The query ends in "IN", and may have one "?" before that for the scope.
func readKeys[K any](ctx context.Context, s *Store, query, scope string, keys []K, each func(*sql.Rows) error) error {
	placeholder := s.writer.dialect.placeholder
	for chunk := range slices.Chunk(keys, keysAtOnce) {
		var args []any
		if strings.Contains(query, "?") {
			args = append(args, scope)
		}
		marks := make([]string, len(chunk))
		for i, key := range chunk {
			args = append(args, key)
			marks[i] = placeholder(len(args))
		}
		text := strings.Replace(query, "?", placeholder(1), 1) + " (" + strings.Join(marks, ", ") + ")"
		if err := read(ctx, s.reads, text, args, each); err != nil {
			return err
		}
	}
	return nil
}

// storable drops the texts that cannot be in the ledger, and repeats.
func storable(texts []string) []string {
	texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" || statemachine.CheckText(text) != nil })
	slices.Sort(texts)
	return slices.Compact(texts)
}

// PaymentsNamed returns a source's payments, by those of the provider's ids that name one.
func (s *Store) PaymentsNamed(ctx context.Context, source string, ids []string) (map[string]*PaymentOnRecord, error) {
	found := make(map[string]*PaymentOnRecord, len(ids))
	return found, readKeys(ctx, s, `SELECT n.name, `+recordColumns+` FROM payment_names n CROSS JOIN payments p CROSS JOIN orders o
		WHERE p.id = n.payment_id AND o.id = p.order_id AND n.source = ? AND n.name IN`, source, storable(ids),
		func(rows *sql.Rows) error {
			var id string
			p, err := scanRecord(rows, &id)
			found[id] = p
			return err
		})
}

// PaymentsNumbered returns those of the payments that are a source's, in the ledger's order.
func (s *Store) PaymentsNumbered(ctx context.Context, source string, numbers []int64) (found []*PaymentOnRecord, err error) {
	err = readKeys(ctx, s, `SELECT `+recordColumns+` FROM payments p CROSS JOIN orders o WHERE o.id = p.order_id AND p.id IN`,
		"", numbers, func(rows *sql.Rows) error {
			p, err := scanRecord(rows)
			if err == nil && p.Source == source {
				found = append(found, p)
			}
			return err
		})
	slices.SortFunc(found, func(a, b *PaymentOnRecord) int { return cmp.Compare(a.Number, b.Number) })
	return found, err
}

// PaymentsOfOrders returns, by order reference, the payments that orders have at a source.
func (s *Store) PaymentsOfOrders(ctx context.Context, source *Source, refs []string) (map[string][]*PaymentOnRecord, error) {
	found := make(map[string][]*PaymentOnRecord, len(refs))
	return found, readKeys(ctx, s, `SELECT `+recordColumns+` FROM orders o CROSS JOIN payments p
		WHERE p.order_id = o.id AND o.merchant = ? AND o.ref IN`, source.Merchant, storable(refs), func(rows *sql.Rows) error {
		p, err := scanRecord(rows)
		if err == nil && p.Source == source.Name {
			found[p.OrderRef] = append(found[p.OrderRef], p)
		}
		return err
	})
}

// OrdersNamed returns those of a merchant's orders that the ledger has, by reference.
func (s *Store) OrdersNamed(ctx context.Context, merchant string, refs []string) (map[string]*statemachine.Order, error) {
	found := make(map[string]*statemachine.Order, len(refs))
	return found, readKeys(ctx, s, `SELECT `+orderColumns+` FROM orders o WHERE merchant = ? AND ref IN`, merchant, storable(refs),
		func(rows *sql.Rows) error {
			order, err := scanOrder(rows)
			found[order.Ref] = &order.Order
			return err
		})
}

// LongestZeroLedRef returns the length of a merchant's longest order reference that is a number with a leading zero, or 0.
func (s *Store) LongestZeroLedRef(ctx context.Context, merchant string) (length int, err error) {
	err = read(ctx, s.reads, `SELECT COALESCE(MAX(LENGTH(ref)), 0) FROM orders
		WHERE ref >= '0' AND ref < '1' AND merchant = $1 AND LTRIM(ref, '0123456789') = ''`, []any{merchant},
		func(rows *sql.Rows) error { return rows.Scan(&length) })
	return length, err
}

// OrderRefs returns the order reference behind each of a provider's references, which may be an attempt's.
func (s *Store) OrderRefs(ctx context.Context, source *Source, gatewayRefs []string) ([]string, error) {
	marks := make([]string, len(gatewayRefs))
	for i, ref := range gatewayRefs {
		marks[i] = statemachine.GatewayRefIn(ref)
	}
	attempts := map[string]string{}
	err := readKeys(ctx, s, `SELECT gateway_ref, order_ref FROM attempts WHERE merchant = ? AND gateway_ref IN`,
		source.Merchant, storable(marks), func(rows *sql.Rows) error {
			var mark, ref string
			err := rows.Scan(&mark, &ref)
			attempts[mark] = ref
			return err
		})
	refs := make([]string, len(gatewayRefs))
	for i, ref := range gatewayRefs {
		if refs[i] = attempts[marks[i]]; refs[i] == "" {
			refs[i] = source.OrderRef(ref)
		}
	}
	return refs, err
}

// PaidBetween returns a page of the numbers of all sources' payments that were made at from or later, and before until.
func (s *Store) PaidBetween(ctx context.Context, from, until time.Time, after int64) (List[int64], error) {
	// The sum keeps the planner to the order of ids, in which each page goes on where the last one stopped.
	q := selecting(`SELECT id FROM payments`).where("paid_at + 0 >= ? AND paid_at + 0 < ?", from.UnixMilli(), until.UnixMilli())
	return readPage(ctx, s.reads, q, "id", Page{After: after, Limit: MaxLimit}, func(rows *sql.Rows) (number, place int64, err error) {
		err = rows.Scan(&number)
		return number, number, err
	})
}

// RefundedPayments returns the numbers of all sources' payments by the ids of their refunds. No index serves so rare a
// question, so it reads every key: ask once.
func (s *Store) RefundedPayments(ctx context.Context) (map[string][]int64, error) {
	found := map[string][]int64{}
	return found, read(ctx, s.reads, `SELECT subject_id, said FROM observations WHERE said LIKE 'refund:%'`, nil,
		func(rows *sql.Rows) error {
			var number int64
			var said string
			err := rows.Scan(&number, &said)
			if _, id, ok := strings.Cut(strings.TrimPrefix(said, "refund:"), ":"); ok {
				found[id] = append(found[id], number)
			}
			return err
		})
}
