package xendit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

var errUnmatched = errors.New("a transaction under this reference has no id that its callback would share: " +
	"resend the callback from Xendit's dashboard")

// invoiceID is also the shape of other ids, for which the invoice API answers 404.
var invoiceID = regexp.MustCompile(`^[0-9a-f]{24}$`)

func (p *provider) CanLook() error {
	if p.settings.APIKey == "" {
		return providers.BadKey("api_key", "is needed for look-ups: a secret key that may read money-in products and transactions")
	}
	return nil
}

// Pace allows for each endpoint's limit of 600 calls a minute live, and 60 in test mode.
func (p *provider) Pace() time.Duration {
	if p.settings.Production() {
		return 500 * time.Millisecond
	}
	return 3 * time.Second
}

// A search gathers the answer to one query.
type search struct {
	*provider
	query providers.Query
	found []observation
	texts []string
}

// Lookup asks the payment's own product where an id tells which that is, and then always the ledger of transactions:
// only that shows a reversal, or a payment made after its request expired.
func (p *provider) Lookup(ctx context.Context, query providers.Query) (providers.Answer, error) {
	if err := p.CanLook(); err != nil {
		return providers.Answer{}, err
	}
	s := &search{provider: p, query: query}
	err := s.byID(ctx)
	switch {
	case err != nil, query.Ref == "":
	case len(s.found) > 0 && s.found[0].Pays():
		err = s.reversals(ctx)
	default:
		err = s.byReference(ctx)
	}
	if err == nil && len(s.found) == 0 {
		err = providers.ErrNotFound
	}
	if err != nil {
		return providers.Answer{}, err
	}
	// Reversals go first, so that the shop is not told to fulfil on a payment already known to be taken back.
	reversed := func(o observation) bool { return o.Status == statemachine.Reversed }
	standing := slices.DeleteFunc(slices.Clone(s.found), reversed)
	found := append(slices.DeleteFunc(s.found, func(o observation) bool { return !reversed(o) }), standing...)
	return providers.Answer{Observations: found, Body: []byte("[" + strings.Join(s.texts, ",") + "]")}, nil
}

// add takes an observation into the answer, unless it is another business's.
func (s *search) add(r record, o observation) error {
	if s.isForeign(r.Detail("business_id", "user_id")) {
		return nil
	}
	if err := cmp.Or(r.Err(), o.Check()); err != nil {
		return fmt.Errorf("read Xendit's answer: %w", err)
	}
	s.found, s.texts = append(s.found, o), append(s.texts, r.text)
	return nil
}

func (s *search) byID(ctx context.Context) error {
	ids := s.query.IDs
	if len(ids) == 0 {
		ids = s.query.Parents
	}
	if len(ids) == 0 {
		return nil
	}
	switch id := ids[0]; {
	case strings.HasPrefix(id, "py-"):
		return s.fetch(ctx, "/v3/payments/", v3Version, id, readPaymentV3)
	case strings.HasPrefix(id, "pr-"):
		return s.latestPayment(ctx, id)
	case strings.HasPrefix(id, "ewc_"):
		return s.fetch(ctx, "/ewallets/charges/", "", id, readCharge)
	case invoiceID.MatchString(id):
		return s.fetch(ctx, "/v2/invoices/", "", id, readInvoice)
	}
	return nil
}

// fetch adds one object, if the product knows it.
func (s *search) fetch(ctx context.Context, path, version, id string, read func(*document) observation) error {
	answer, err := s.get(ctx, path+url.PathEscape(id), version)
	if err != nil || !answer.Exists() {
		return err
	}
	r := newRecord(answer)
	o, ref := read(r.document), s.query.Ref
	// A session's payment has the reference with or without a suffix, depending on who reports it.
	sameOrder := ref == "" || o.Ref == ref || o.BaseRef == ref || o.Ref == BaseRef(ref)
	if r.Err() == nil && (!sameOrder || !slices.Contains(o.IDs, id)) {
		return fmt.Errorf("the answer about %.60q names another order or payment", id)
	}
	if ref != "" && o.Ref != ref {
		o.Ref, o.BaseRef = ref, ""
	}
	return s.add(r, o)
}

// latestPayment passes over the request's own status, which stays EXPIRED even when a payment follows.
func (s *search) latestPayment(ctx context.Context, requestID string) error {
	answer, err := s.get(ctx, "/v3/payment_requests/"+url.PathEscape(requestID), v3Version)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusBadRequest {
		return nil // a version 2 request has the same prefix
	}
	id := answer.Get("latest_payment_id").Str
	if err != nil || id == "" {
		return err
	}
	return s.fetch(ctx, "/v3/payments/", v3Version, id, readPaymentV3)
}

// transactions lists the order's payment rows, with any status unless some are given.
func (s *search) transactions(ctx context.Context, only ...string) ([]record, error) {
	currency := cmp.Or(s.query.Currency, money.IDR)
	if s.query.Currency == "" && len(s.found) > 0 {
		currency = cmp.Or(s.found[0].Currency, currency)
	}
	filter := url.Values{"currency": {string(currency)}, "types": {"PAYMENT"}, "statuses": only}
	rows, err := s.list(ctx, "/transactions", filter, "reference_id", s.query.Ref, "after_id")
	return slices.DeleteFunc(rows, func(r record) bool {
		return r.Detail("type") != "PAYMENT" || s.isForeign(r.Detail("business_id"))
	}), err
}

// reversals adds the rows that take back the payment already found.
func (s *search) reversals(ctx context.Context) error {
	rows, err := s.transactions(ctx, "VOIDED", "REVERSED")
	for _, row := range rows {
		if o, _ := readTransaction(row.document); o.Status == statemachine.Reversed && samePayment(o, s.found[0]) {
			err = cmp.Or(err, s.add(row, o))
		}
	}
	return err
}

func (s *search) byReference(ctx context.Context) error {
	rows, err := s.transactions(ctx)
	if err != nil {
		return err
	}
	// Xendit's SDKs disagree on the cursor's name.
	invoices, err := s.list(ctx, "/v2/invoices", url.Values{}, "external_id", s.query.Ref, "last_invoice_id", "last_invoice")
	if err != nil {
		return err
	}
	first := len(s.found)
	for _, invoice := range invoices {
		if err := s.add(invoice, readInvoice(invoice.document)); err != nil {
			return err
		}
	}
	return s.addRows(ctx, rows, slices.Clone(s.found[first:]))
}
