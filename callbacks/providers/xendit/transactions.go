package xendit

import (
	"context"
	"slices"
	"strings"

	"github.com/sekali/sekali/statemachine"
)

var transactionStatuses = statuses{
	"PENDING": statemachine.Pending, "SUCCESS": statemachine.Paid, "SUCCESSFUL": statemachine.Paid, "FAILED": statemachine.Failed,
	"VOIDED": statemachine.Reversed, "REVERSED": statemachine.Reversed,
}

// droppedPrefixes lists the channel categories whose product_id is known to be an id of the callback, each with the
// prefix that the ledger leaves off.
var droppedPrefixes = map[string]string{
	"EWALLET": "ewc_", "QR_CODE": "qrpy_", "VIRTUAL_ACCOUNT": "", "RETAIL_OUTLET": "", "OTC": "", "CARDS": "", "DIRECT_DEBIT": "",
}

// readTransaction reads a payment row of Xendit's ledger, and reports whether a callback for it would share an id.
func readTransaction(d *document) (o observation, joins bool) {
	category, product := d.Detail("channel_category"), d.Text("product_id")
	o = observation{
		Ref: d.Need("reference_id"), IDs: d.IDs("product_id"),
		Parents: d.IDs("product_data.payment_request_id", "product_data.payment_session_id"),
		Status:  translate(d, transactionStatuses, "status"), Currency: needCurrency(d),
		Details: describe(category, d.Detail("channel_code")),
	}
	prefix, joins := droppedPrefixes[category]
	switch {
	case product == "":
		joins = false
	case strings.HasPrefix(product, "py-"):
		joins = true
	case !strings.HasPrefix(product, prefix):
		o.IDs = []string{prefix + product, product}
	}
	if link := d.Text("product_data.payment_link_id"); strings.HasPrefix(link, "ps-") {
		o.Parents = append(o.Parents, link)
	} else if link != "" {
		o.IDs, joins = slices.Compact(slices.Insert(o.IDs, 0, link)), true
	}
	if category == "QR_CODE" {
		o.Details = describeQR(o.Currency, o.Channel)
	} else if o.Channel == "va" {
		o.VANumber = d.Detail("account_identifier")
	}
	setAmount(&o, d, "amount", "amount")
	setPaidAt(&o, d, "created")
	return o, joins
}

func samePayment(a, b observation) bool {
	return slices.ContainsFunc(a.IDs, func(id string) bool { return slices.Contains(b.IDs, id) })
}

// addRows adds the rows that cannot be a second name for another payment. Invoices are those of the same reference.
func (s *search) addRows(ctx context.Context, rows []record, invoices []observation) error {
	read, joins := make([]observation, len(rows)), make([]bool, len(rows))
	captures := map[string]int{}
	for i, row := range rows {
		if read[i], joins[i] = readTransaction(row.document); read[i].Pays() {
			captures[row.Detail("product_id")]++
		}
	}
	// A paid invoice that no row names may be any row that names no invoice, and a 2019 e-wallet payment any row at all.
	nameless := slices.ContainsFunc(s.query.IDs, func(id string) bool { return strings.HasPrefix(id, wallet2019Prefix) }) ||
		slices.ContainsFunc(invoices, func(invoice observation) bool {
			return invoice.Pays() && !slices.ContainsFunc(read, func(o observation) bool { return samePayment(o, invoice) })
		})
	var withheld []statemachine.Status
	for i, row := range rows {
		o, product := read[i], row.Detail("product_id")
		ofInvoice := slices.ContainsFunc(invoices, func(invoice observation) bool { return samePayment(o, invoice) })
		var err error
		switch {
		case row.Err() == nil && !ofInvoice && (nameless || !joins[i]):
			withheld = append(withheld, o.Status)
		case o.Pays() && captures[product] > 1 && strings.HasPrefix(product, "py-"):
			err = s.addCaptured(ctx, o, product)
		default:
			err = s.add(row, o)
		}
		if err != nil {
			return err
		}
	}
	// Silence about money that moved would read as "not paid", or as "still paid".
	paid := slices.ContainsFunc(s.found, func(o observation) bool { return o.Pays() })
	if slices.Contains(withheld, statemachine.Reversed) || slices.Contains(withheld, statemachine.Paid) && !paid {
		return errUnmatched
	}
	return nil
}

// addCaptured stands in for a row that is only one of a payment's captures: the payment itself lists them all.
func (s *search) addCaptured(ctx context.Context, row observation, id string) error {
	known := func(o observation) bool { return o.Pays() && samePayment(o, row) }
	if slices.ContainsFunc(s.found, known) {
		return nil
	}
	if err := s.fetch(ctx, "/v3/payments/", v3Version, id, readPaymentV3); err != nil {
		return err
	}
	at := slices.IndexFunc(s.found, known)
	if at < 0 {
		return errUnmatched
	}
	s.found[at].IDs = row.IDs // which may also name an invoice
	return nil
}
