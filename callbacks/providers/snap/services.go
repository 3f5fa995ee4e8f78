package snap

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sekali/sekali/callbacks/providers"
)

// A service is one of the standard's numbered calls.
type service struct {
	code string
	// endings are how its path may end, the standard's first. Providers put versions and prefixes of their own before.
	endings []string
	channel string
	// id, ref, statuses and amounts are where its body keeps each.
	id, ref           string
	statuses, amounts []string
}

var (
	debit   = notification("56", "", "/debit/notify")
	qris    = notification("52", "qris", "/qr/qr-mpm-notify", "/qr/notify")
	qrisCPM = notification("79", "qris", "/qr/qr-cpm-notify")

	virtualAccount = &service{
		code: "25", endings: []string{"/transfer-va/payment", "/va/notify"}, channel: "va",
		// A reusable account takes many payments under one trxId and one number.
		id: "paymentRequestId", ref: "trxId", amounts: []string{"paidAmount"},
		statuses: []string{
			"additionalInfo.paymentFlagStatus", "additionalInfo.latestTransactionStatus",
			"paymentFlagStatus", "latestTransactionStatus",
		},
	}

	accessToken = &service{code: "73", endings: []string{"/access-token/b2b"}}
)

func notification(code, channel string, endings ...string) *service {
	return &service{
		code: code, endings: endings, channel: channel,
		id: "originalReferenceNo", ref: "originalPartnerReferenceNo",
		statuses: []string{"latestTransactionStatus"}, amounts: []string{"amount", "transAmount"},
	}
}

func (s *service) path() string { return "/v1.0" + s.endings[0] }

// serviceAt returns the one of the services that a path names, or nil.
func serviceAt(path string, services []*service) *service {
	path = strings.TrimSuffix(strings.TrimSuffix(path, "/"), ".htm")
	for _, s := range services {
		if slices.ContainsFunc(s.endings, func(ending string) bool { return strings.HasSuffix(path, ending) }) {
			return s
		}
	}
	return nil
}

func (p *provider) Services() (paths []string) {
	for _, s := range p.services {
		if s != accessToken || p.issuesTokens() {
			paths = append(paths, s.path())
		}
	}
	return paths
}

func (p *provider) Serves(path string) bool {
	return path == "" || serviceAt(path, p.services) != nil
}

// serviceOf returns the service that a request calls. At the source's own URL, public_path or else the body tells.
func (p *provider) serviceOf(req *providers.Request) *service {
	if s := serviceAt(cmp.Or(req.Service, req.Path), p.services); s != nil {
		return s
	}
	if body := req.JSON(); body.Has(virtualAccount.id) && !body.Has(debit.id) && slices.Contains(p.services, virtualAccount) {
		return virtualAccount
	}
	return p.services[0]
}
