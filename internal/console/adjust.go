package console

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref"
	"github.com/sekali/sekali/statemachine"
)

type adjustmentKind struct {
	Type        db.AdjustmentType
	Label, Help string
}

var adjustmentKinds = []adjustmentKind{
	{db.AddPayment, "Record a payment", "For money that came outside any provider, such as cash or a direct transfer. " +
		"If it completes the order, the shop is told to fulfil it."},
	{db.AddRefund, "Record a refund", "For money that you have already returned outside the provider. This sends no money."},
	{db.MovePayment, "Move a payment", "For a payment that was meant for another order. The shop is told of both orders."},
	{db.AcceptShortfall, "Accept the shortfall", "Takes what was received as payment in full, and tells the shop to fulfil the order."},
}

// adjustmentsFor lists the adjustments that could apply to an order.
func adjustmentsFor(order view.Order) []adjustmentKind {
	return slices.DeleteFunc(slices.Clone(adjustmentKinds), func(kind adjustmentKind) bool {
		if kind.Type == db.AcceptShortfall {
			return order.Status != statemachine.PartiallyPaid
		}
		return kind.Type != db.AddPayment && len(paidPayments(order)) == 0
	})
}

func paidPayments(order view.Order) []view.Payment {
	return slices.DeleteFunc(slices.Clone(order.Payments), func(p view.Payment) bool { return p.Status != statemachine.Paid })
}

type adjustPage struct {
	adjustmentKind
	Order view.Order
	Paid  []view.Payment
	// Key makes a form that is sent twice count once.
	Key, Problem string
	// Typed returns what a refused form held.
	Typed func(field string) string
}

func (v *visit) adjustmentKind() (adjustmentKind, error) {
	for _, kind := range adjustmentKinds {
		if string(kind.Type) == v.http.Query("type") {
			return kind, nil
		}
	}
	return adjustmentKind{}, refuse(http.StatusNotFound, "There is no such kind of adjustment.")
}

func (v *visit) adjustForm() error { return v.showAdjustment("") }

func (v *visit) showAdjustment(problem string) error {
	kind, unknown := v.adjustmentKind()
	order, err := v.namedOrder()
	if err := cmp.Or(unknown, err); err != nil {
		return err
	}
	// A refused form keeps its key: after a failure of the database, nobody knows whether it was booked.
	key := cmp.Or(v.field("key"), "console-"+rand.Text())
	return v.render("adjust", kind.Label, adjustPage{kind, order, paidPayments(order), key, problem, v.field})
}

func (v *visit) adjust() error {
	kind, err := v.adjustmentKind()
	if err != nil {
		return err
	}
	err = v.actOnOrder(kind.Label, func(order view.Order, _ *db.Action) (string, error) {
		a, err := v.readAdjustment(kind.Type, order)
		if err != nil {
			return "", err
		}
		desk := orderref.Desk{Store: v.store, Config: v.cfg, Merchant: order.Merchant}
		_, replayed, err := desk.Adjust(v.ctx, order.Ref, a, v.actor(v.field("reason")))
		if replayed {
			return describe(a) + " The form came twice, and counts once.", err
		}
		return describe(a) + " Reason: " + v.field("reason"), err
	})
	if err != nil {
		return v.showAdjustment(v.refused(err))
	}
	return nil
}

func (v *visit) readAdjustment(kind db.AdjustmentType, order view.Order) (a orderref.Adjustment, err error) {
	a = orderref.Adjustment{Key: v.field("key"), Type: kind, Channel: v.field("channel"), RRN: v.field("rrn"), To: v.field("to")}
	a.Source, a.PaymentID, _ = strings.Cut(v.field("payment"), " ")
	if text := v.field("paid_at"); text != "" {
		paidAt, err := time.ParseInLocation("2006-01-02T15:04", text, v.cfg.Zone)
		if err != nil {
			return a, refuse(http.StatusUnprocessableEntity, "The time of payment must be a date and a time, such as 2027-01-31T14:30.")
		}
		a.PaidAt = paidAt.Format(time.RFC3339)
	}
	if kind != db.AddPayment && kind != db.AddRefund {
		return a, nil
	}
	currency := order.Currency
	for _, p := range order.Payments {
		if p.Source == a.Source && p.ID == a.PaymentID {
			currency = p.Currency
		}
	}
	if currency == nil {
		typed, err := money.ParseCurrency(v.field("currency"))
		if err != nil {
			return a, refuse(http.StatusUnprocessableEntity, "The currency must be a code such as IDR.")
		}
		currency = &typed
	}
	a.Currency = string(*currency)
	a.Amount, err = readAmount(v.field("amount"), *currency)
	return a, err
}

func describe(a orderref.Adjustment) string {
	switch a.Type {
	case db.AddPayment, db.AddRefund:
		return fmt.Sprintf("Recorded a %s of %s.", a.Type, writeDecimal(a.Amount, new(money.Currency(a.Currency))))
	case db.MovePayment:
		return "Moved the payment to order " + a.To + "."
	default:
		return "Accepted the shortfall."
	}
}
