package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/money"
	sm "github.com/sekali/sekali/statemachine"
)

// in lets a subtest use a node that its parent runs.
func (n *node) in(t *testing.T) *node {
	return &node{t: t, dir: n.dir, database: n.database, listen: n.listen, adminListen: n.adminListen}
}

// deliver posts a callback, and returns the reply's status and outcome as one text.
func (n *node) deliver(source string, callback fixtures.Callback) string {
	n.t.Helper()
	status, outcome := n.post(source, callback)
	return strings.TrimSpace(fmt.Sprint(status, " ", outcome))
}

// balance is an order's status, and the amounts paid and refunded.
func (n *node) balance(ref string) string {
	n.t.Helper()
	order := n.order(ref)
	return fmt.Sprintf("%s %s-%s", order.Status, order.AmountPaid, order.AmountRefunded)
}

func (n *node) openKindsOn(ref string) (kinds []sm.ExceptionKind) {
	n.t.Helper()
	for _, exception := range n.exceptions() {
		if exception.OrderRef != nil && *exception.OrderRef == ref {
			kinds = append(kinds, exception.Kind)
		}
	}
	return kinds
}

// reworded replaces texts in a callback's body, each of which must be there.
func reworded(t *testing.T, callback fixtures.Callback, pairs ...string) fixtures.Callback {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		contains(t, string(callback.Body), pair[0])
		callback.Body = bytes.ReplaceAll(callback.Body, []byte(pair[0]), []byte(pair[1]))
	}
	return callback
}

// A beat is one callback of a story, about a payment of 100 rupiah.
type beat struct {
	payment string
	status  sm.Status
	refunds []int
}

func (b beat) notice(ref string) fixtures.Notice {
	said := notice(ref, ref+"-"+b.payment, b.status, 100)
	for _, refund := range b.refunds {
		said.Refunds = append(said.Refunds, rupiah(refund))
	}
	return said
}

func TestStoriesEndTheSameForwardsAndBackwards(t *testing.T) {
	t.Parallel()
	server := serve(t, baseConfig)
	t1 := func(status sm.Status, refunds ...int) beat { return beat{"t1", status, refunds} }
	t2 := func(status sm.Status, refunds ...int) beat { return beat{"t2", status, refunds} }
	for name, c := range map[string]struct {
		beats []beat
		// events and exceptions are those of the story told forwards.
		balance, events, exceptions string
	}{
		"another try expires after the payment": {[]beat{t1(sm.Pending), t2(sm.Paid), t1(sm.Expired)},
			"paid 100.00-0.00", "pending paid updated", "[]"},
		"failed tries leave it pending": {[]beat{t1(sm.Failed), t2(sm.Failed)}, "pending 0.00-0.00", "pending updated", "[]"},
		"declined and then paid":        {[]beat{t1(sm.Failed), t1(sm.Paid)}, "paid 100.00-0.00", "pending paid", "[]"},
		"paid after it expired":         {[]beat{t1(sm.Expired), t1(sm.Paid)}, "paid 100.00-0.00", "expired paid", "[late_payment]"},
		"paid twice":                    {[]beat{t1(sm.Paid), t2(sm.Paid)}, "paid 200.00-0.00", "paid updated", "[double_payment]"},
		"the second payment is refunded": {[]beat{t1(sm.Paid), t2(sm.Paid), t2(sm.Refunded, 100)},
			"paid 200.00-100.00", "paid updated updated", "[]"},
		"taken back": {[]beat{t1(sm.Paid), t1(sm.Reversed)}, "reversed 0.00-0.00", "paid reversed", "[reversal]"},
		"taken back and paid again": {[]beat{t1(sm.Paid), t1(sm.Reversed), t2(sm.Paid)},
			"paid 100.00-0.00", "paid reversed restored", "[]"},
		"two partial refunds": {[]beat{t1(sm.Paid), t1(sm.Refunded, 10), t1(sm.Refunded, 10, 5)},
			"partially_refunded 100.00-15.00", "paid partially_refunded partially_refunded", "[]"},
		"paid is resent after a refund": {[]beat{t1(sm.Paid), t1(sm.Refunded, 100)}, "refunded 100.00-100.00", "paid refunded", "[]"},
	} {
		for _, source := range []string{"midtrans", "xendit"} {
			t.Run(name+" at "+source, func(t *testing.T) {
				n, forwards, backwards := server.in(t), source+":"+name, source+":"+name+"!"
				for i := range 2 * len(c.beats) {
					at := i % len(c.beats)
					outcome := n.send(source, c.beats[at].notice(forwards))
					equal(t, "the outcome is duplicate", outcome == "duplicate", i != at)
					n.send(source, c.beats[len(c.beats)-1-at].notice(backwards))
				}
				equal(t, "forwards", n.balance(forwards), c.balance)
				equal(t, "backwards", n.balance(backwards), c.balance)
				equal(t, "events", strings.ReplaceAll(fmt.Sprint(n.eventTypes(forwards)), "order.", ""), "["+c.events+"]")
				equal(t, "exceptions", n.openKindsOn(forwards), c.exceptions)
			})
		}
	}
}

func TestTwoHundredCopiesAtOnceAreAppliedOnce(t *testing.T) {
	t.Parallel()
	n, callback := serve(t, baseConfig), signed(t, "midtrans", notice("A", "t1", sm.Paid, 10000))
	var mutex sync.Mutex
	var senders sync.WaitGroup
	replies := map[string]int{}
	for range 200 {
		senders.Go(func() {
			status, outcome, err := callback.Post(t.Context(), n.hookURL("midtrans"))
			mutex.Lock()
			defer mutex.Unlock()
			replies[fmt.Sprintf("%d %s %v", status, outcome, err)]++
		})
	}
	senders.Wait()
	equal(t, "replies", replies, "map[200 applied <nil>:1 200 duplicate <nil>:199]")
	equal(t, "events", n.eventTypes("A"), "[order.paid]")
}

func TestOneFactInOtherWordsIsADuplicate(t *testing.T) {
	t.Parallel()
	n, paid := serve(t, baseConfig), notice("INV/1", "t1", sm.Paid, 10000)
	paid.Channel = fixtures.Card
	capture := signed(t, "midtrans", paid)
	equal(t, "capture", n.deliver("midtrans", capture), "200 applied")
	equal(t, "settlement", n.deliver("midtrans", reworded(t, capture, `"capture"`, `"settlement"`)), "200 duplicate")

	paid.At = paid.At.Add(time.Hour)
	resent := signed(t, "midtrans", paid)
	resent.Body, _ = json.MarshalIndent(decode[map[string]any](t, string(resent.Body)), "", "\t")
	equal(t, "later, sorted, indented and escaped", n.deliver("midtrans", reworded(t, resent, "INV/1", `INV\/1`)), "200 duplicate")
	equal(t, "another amount", n.send("midtrans", notice("INV/1", "t1", sm.Paid, 9000)), "conflict")
	equal(t, "a step back", n.send("midtrans", notice("INV/1", "t1", sm.Pending, 10000)), "stale")
	equal(t, "order", n.balance("INV/1"), "paid 10000.00-0.00")
	equal(t, "events", n.eventTypes("INV/1"), "[order.paid]")
}

func TestAXenditRefundWaitsForItsPaymentAndCanFail(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	refund := signed(t, "xendit", beat{"t1", sm.Refunded, []int{100}}.notice("A"))
	equal(t, "the refund", n.deliver("xendit", refund), "200 held")
	equal(t, "while held", n.status("A"), "")
	n.kill()
	n.start()
	n.send("xendit", beat{"t1", sm.Paid, nil}.notice("A"))
	equal(t, "released", n.balance("A"), "refunded 100.00-100.00")
	equal(t, "its failure", n.deliver("xendit", reworded(t, refund, "succeeded", "failed", "SUCCEEDED", "FAILED")), "200 applied")
	equal(t, "failed", n.balance("A"), "paid 100.00-0.00")
	equal(t, "events", n.eventTypes("A"), "[order.refunded order.paid]")
}

func TestMidtransFeesAndTimesAreReadAsMeant(t *testing.T) {
	t.Parallel()
	n, paid := serve(t, baseConfig), notice("A", "t1", sm.Paid, 10071)
	paid.At = time.Date(2027, 1, 1, 17, 30, 0, 0, time.UTC)
	n.deliver("midtrans", reworded(t, signed(t, "midtrans", paid), `"settlement_time":"2027-01-02 00:30:00"`,
		`"settlement_time":"2027-01-02 00:30:00","metadata":{"extra_info":{"gross_amount_info":`+
			`{"original_amount":"10000","gross_amount":"10071","customer_imposed_payment_fee":"71"}}}`))
	payment := n.order("A").Payments[0]
	equal(t, "amount, fee and time", []any{payment.Amount, payment.Fee, payment.PaidAt}, []any{"10000.00", "71.00", paid.At})
	equal(t, "order", n.balance("A"), "paid 10000.00-0.00")
}

func TestASourcesKeysDecideWhichOrderIsPaid(t *testing.T) {
	t.Parallel()
	n := serve(t, strings.NewReplacer(
		"[sources.midtrans]", "[sources.midtrans]\nref_pattern = '^(.+)-\\d{13}$'",
		"[sources.xendit]", "[sources.xendit]\nopen_orders = true",
	).Replace(baseConfig))
	n.send("midtrans", beat{"t1", sm.Paid, nil}.notice("A-1767225600000"))
	n.send("midtrans", beat{"t1", sm.Refunded, []int{10}}.notice("A-1767225600000"))
	equal(t, "by ref_pattern", n.balance("A"), "partially_refunded 100.00-10.00")
	equal(t, "gateway_ref", *n.order("A").Payments[0].GatewayRef, "A-1767225600000")

	for _, payment := range []string{"t1", "t2", "t3"} {
		n.send("xendit", notice("VA", payment, sm.Paid, 100))
	}
	equal(t, "an open order", n.balance("VA"), "open 300.00-0.00")
	equal(t, "events", n.eventTypes("VA"), "[order.credited order.credited order.credited]")
	equal(t, "exceptions", n.openKinds(), "[]")
}

func TestAPaymentNamedWithASessionsSuffixCountsOnce(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	for _, refs := range [][]string{{"A", "A_b8d18f2f-3"}, {"B_b8d18f2f-3", "B"}} {
		n.send("xendit", notice(refs[0], refs[0], sm.Paid, 100))
		equal(t, "under its other name", n.send("xendit", notice(refs[1], refs[0], sm.Paid, 100)), "duplicate")
		equal(t, "orders", []any{n.balance(refs[0]), n.status(refs[1])}, "[paid 100.00-0.00 ]")
	}
}

func TestWhatIsNoPaymentOfThisShopIsIgnored(t *testing.T) {
	t.Parallel()
	n := serve(t, strings.Replace(baseConfig, "[sources.xendit]", "[sources.xendit]\nbusiness_ids = [\"ours\"]", 1))
	token := http.Header{"X-Callback-Token": {xenditToken}}
	equal(t, "a dashboard test", n.send("midtrans", notice("payment_notif_test_G1_abc", "t1", sm.Paid, 105000)), "ignored")
	equal(t, "another business", n.send("xendit", notice("A", "t2", sm.Paid, 100)), "ignored")
	equal(t, "a payout", n.deliver("xendit", fixtures.Callback{Header: token, Body: []byte(`{"event":"payout.succeeded","data":{}}`)}), "200 ignored")
	contains(t, n.run("orders", "list"), "No orders")
	equal(t, "exceptions", n.openKinds(), "[]")

	n.configure(baseConfig)
	contains(t, n.run("callbacks", "reprocess", "--source", "xendit"), "applied")
	order := n.order("A")
	equal(t, "once the key is corrected", []any{order.Status, *order.Currency}, []any{sm.Paid, money.IDR})
	if again := n.run("callbacks", "reprocess"); strings.Contains(again, "applied") {
		t.Errorf("a second run applied something:\n%s", again)
	}
}
