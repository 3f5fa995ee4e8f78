package snap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/statemachine"
)

// A statusAPI is how a dialect is asked about a payment.
type statusAPI struct {
	production, sandbox string
	// tokenPath is where a token for calls signed with the client secret is had. Without it, calls are signed with RSA.
	tokenPath string
	// ownPartnerID is true where X-PARTNER-ID is not the client id.
	ownPartnerID bool
	probes       []probe
}

// A probe asks about the payments of one service. None knows another's.
type probe struct {
	service           *service
	path, serviceCode string
	// refAsExternalID is true where a payment with no known id is found by the X-EXTERNAL-ID that created it.
	refAsExternalID bool
}

func (l *looker) CanLook() error {
	var missing []string
	need := func(key string, lacking bool) {
		if lacking {
			missing = append(missing, key)
		}
	}
	need("client_id", l.settings.ClientID == "")
	need("merchant_id", l.settings.MerchantID == "")
	need("private_key", l.privateKey == nil)
	need("partner_id", l.dialect.api.ownPartnerID && l.settings.PartnerID == "")
	need("secrets (the client secret)", l.dialect.api.tokenPath != "" && len(l.settings.Secrets) == 0)
	if len(missing) > 0 {
		return fmt.Errorf("look-ups need %s", strings.Join(missing, ", "))
	}
	return nil
}

// Pace is cautious, since neither provider publishes a limit and one look-up can be two calls.
func (l *looker) Pace() time.Duration { return 250 * time.Millisecond }

// Lookup asks each service that could hold the payment, until one does.
func (l *looker) Lookup(ctx context.Context, query providers.Query) (providers.Answer, error) {
	if err := l.CanLook(); err != nil {
		return providers.Answer{}, err
	}
	failure := providers.ErrNotFound
	for _, probe := range l.probesFor(query) {
		body, err := l.call(ctx, probe.path, l.question(probe, query))
		var observations []statemachine.Observation
		if err == nil {
			observations, err = l.readAnswer(providers.ParseJSON(body), probe.service, query)
		}
		switch {
		case err == nil:
			return providers.Answer{Observations: observations, Body: body}, nil
		case errors.Is(err, errDeclined): // one service may decline a question that the next can answer
			failure = err
		case !errors.Is(err, providers.ErrNotFound):
			return providers.Answer{}, err
		}
	}
	return providers.Answer{}, failure
}

// probesFor puts the payment's own channel first. A virtual account can be asked about only once its number is known.
func (l *looker) probesFor(query providers.Query) (probes []probe) {
	isAccount := len(query.IDs) > 0 && len(query.Parents) > 0 && len(query.Parents[0]) > prefixWidth
	for _, probe := range l.dialect.api.probes {
		switch {
		case (probe.service == virtualAccount) != isAccount:
		case probe.service.channel == query.Channel:
			probes = slices.Insert(probes, 0, probe)
		default:
			probes = append(probes, probe)
		}
	}
	return probes
}

func (l *looker) question(probe probe, query providers.Query) map[string]any {
	if probe.service == virtualAccount {
		account := query.Parents[0]
		return map[string]any{
			"partnerServiceId": account[:prefixWidth], "customerNo": account[prefixWidth:], "virtualAccountNo": account,
			"inquiryRequestId": query.Ref, "paymentRequestId": query.Ref,
			"additionalInfo": map[string]string{"merchantId": l.settings.MerchantID},
		}
	}
	question := map[string]any{
		probe.service.ref: query.Ref, "serviceCode": probe.serviceCode, "merchantId": l.settings.MerchantID,
	}
	if len(query.IDs) > 0 {
		question[probe.service.id] = query.IDs[0]
	} else if probe.refAsExternalID {
		question["originalExternalId"] = query.Ref
	}
	return question
}

func (l *looker) readAnswer(
	answer *providers.Document, s *service, query providers.Query,
) ([]statemachine.Observation, error) {
	var observations []statemachine.Observation
	for _, entry := range entriesOf(answer, s) {
		code := entry.Text(s.statuses...)
		if code == statusNotFound {
			continue
		}
		o := l.observe(entry, s, code)
		if s == virtualAccount && o.IDs[0] == query.Ref {
			o.IDs = query.IDs // the question's own id came back, which must not become a second payment
		}
		named := cmp.Or(o.Ref, o.IDs[0]) != o.IDs[0] // some answers repeat the payment's id as its reference
		merchant := entry.Detail(merchantFields...)
		switch {
		case named && o.Ref != query.Ref:
			entry.Fail("it is about another order, %.64q", o.Ref)
		case !named && len(query.IDs) > 0 && !slices.Contains(query.IDs, o.IDs[0]):
			entry.Fail("it is about another payment, %.64q", o.IDs[0])
		case merchant != "" && merchant != l.settings.MerchantID:
			entry.Fail("it is about another merchant, %.64q", merchant)
		}
		o.Ref = query.Ref
		observations = append(observations, o)
	}
	switch {
	case answer.Err() != nil:
		return nil, fmt.Errorf("read the provider's answer: %w", answer.Err())
	case len(observations) == 0:
		return nil, providers.ErrNotFound
	}
	return observations, nil
}

// entriesOf returns the payments in an answer: a virtual account may have a list of them.
func entriesOf(answer *providers.Document, s *service) []*providers.Document {
	const field = "virtualAccountData"
	switch {
	case s != virtualAccount:
		return []*providers.Document{answer}
	case answer.Get(field).IsArray():
		return answer.List(field)
	}
	return []*providers.Document{answer.Object(field)}
}
