package doku

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/signatures"
	"github.com/sekali/sekali/statemachine"
)

func (p *provider) CanLook() error {
	if p.clientID == "" {
		return errors.New("look-ups need client_id")
	}
	return nil
}

func (p *provider) Pace() time.Duration { return 200 * time.Millisecond }

func (p *provider) Lookup(ctx context.Context, query providers.Query) (providers.Answer, error) {
	status, body, err := p.statusCall(query.Ref).Do(ctx)
	if err != nil {
		return providers.Answer{}, err
	}
	doc := providers.ParseJSON(body)
	if status != http.StatusOK || doc.Has("error") {
		return providers.Answer{}, refusal(status, doc)
	}
	observation, err := readAnswer(doc, query)
	if err != nil {
		return providers.Answer{}, err
	}
	return providers.Answer{Observations: []statemachine.Observation{observation}, Body: body}, nil
}

func (p *provider) statusCall(invoice string) providers.Call {
	target := "/orders/v1/status/" + url.PathEscape(invoice)
	header := http.Header{
		clientHeader:  {p.clientID},
		requestHeader: {rand.Text()},
		timeHeader:    {time.Now().UTC().Format(time.RFC3339)},
	}
	mac := signatures.HMAC(sha256.New, p.secrets[0], []byte(components(header, target)))
	header.Set(signatureHeader, signaturePrefix+base64.StdEncoding.EncodeToString(mac))
	return providers.Call{Method: http.MethodGet, Base: p.base, Target: target, Header: header}
}

func refusal(status int, doc *providers.Document) error {
	message := doc.Detail("error.code", "error") + " " + doc.Detail("error.message", "message", "message.0")
	return providers.Refusal(status, strings.TrimSpace(message), "signature", "invalid client")
}

func readAnswer(doc *providers.Document, query providers.Query) (statemachine.Observation, error) {
	var o statemachine.Observation
	named := nameIn(doc)
	switch {
	case doc.Err() != nil:
		return o, fmt.Errorf("read DOKU's answer: %w", doc.Err())
	case named.invoice != query.Ref:
		return o, providers.OtherOrder(named.invoice)
	case doc.Has("transaction.status"):
		var err error
		if o, err = observe(doc); err != nil {
			return o, fmt.Errorf("read DOKU's answer: %w", err)
		}
		o.Transfer.At = time.Time{} // an answer's date need not be its notification's, so it shows no further transfer
	case doc.Detail("order.status") == "ORDER_EXPIRED":
		o = statemachine.Observation{Ref: named.invoice, IDs: []string{named.id()}, Status: statemachine.Expired}
	case doc.Detail("order.status") == "ORDER_GENERATED", doc.Detail("order.status") == "ORDER_RECOVERED":
		return o, providers.ErrNotFound // the buyer has chosen no channel yet
	default:
		return o, errors.New("DOKU's answer has no status that is known")
	}
	return o, completeName(&o, named, query)
}

// completeName keeps an answer that leaves out part of a payment's name from becoming a second payment beside the
// one that its notification names.
func completeName(o *statemachine.Observation, named name, query providers.Query) error {
	switch {
	case named.whole(), len(o.IDs) == 0:
	case len(query.IDs) > 0 && named.fits(query.IDs[0]):
		o.IDs = query.IDs[:1]
	case o.Status == statemachine.Paid:
		return errors.New("DOKU says paid, but without the request id and channel that name the payment: " +
			"resend its notification from DOKU's dashboard")
	case o.Status == statemachine.Pending:
		return providers.ErrNotFound
	}
	return nil
}

// fits reports whether an id agrees with the parts of the name that are there.
func (n name) fits(id string) bool {
	head, sameInvoice := strings.CutSuffix(id, "/"+n.invoice)
	return sameInvoice && (n.request == "" || strings.HasPrefix(head, n.request+"/")) &&
		(n.channel == "" || strings.HasSuffix(head, "/"+n.channel))
}
