package xendit_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/statemachine"
)

func sample(t *testing.T, name string) string {
	return string(testenv.Sample(t, "xendit/"+name+".json"))
}

var published = map[string]string{
	"constructed-payout-v2-failed":   "ignored []",
	"constructed-va-created-updated": "ignored []",
	"disbursement-completed":         "ignored []",
	"disbursement-failed":            "ignored []",
	"payout-v3-failed":               "ignored []",

	"dashboard-test-ewallet":       "ignored test-payload [ewc_95d47d3a] paid IDR 20000.00 captured",
	"dashboard-test-invoice":       "ignored invoice_123124123 [579c8d61f23f] paid IDR 50000.00 captured",
	"dashboard-test-qr-2022-07-31": "ignored testing_id_123 [qrpy_8182837] under [qr_8182837te] paid IDR 1500.00 captured",
	"qr-2020-07-01-payment":        "ignored testing_id_123 [qrpy_8182837] under [qr_8182837te] paid IDR 1500.00 captured",
	"va-paid":                      "ignored fixed-va-1487156410 [148715651272 58a435201b6c] under [58a434ba39cc] paid IDR 80000.00 captured",

	"ewallet-capture-linkaja":     "6364645e7c669 [ewc_168b969b] paid IDR 1000.00 captured",
	"invoice-expired":             "demo-invoice-1645774832 [621887f17d9c] expired IDR 1000.00",
	"invoice-paid-bank-transfer":  "testing-invoice [593f4ed1c3d3] paid IDR 2000000.00 captured",
	"invoice-paid-ewallet":        "payment-link-example [6748105a77f1 ewc_99013716] paid IDR 510000.00 captured",
	"invoice-paid-qris-with-fees": "example [12345 qrpy_example] paid IDR 1000.00 captured",
	"retail-payment-object":       "FPC-1640315959 [164031598326 61c53c4f6cc5 61c53c4fdc1b] under [61c53c3727c7] paid IDR 2500000.00 captured",

	"refund-failed-double-envelope": "[ddpy-3cd658a] refund:failed:10000.00",
	"refund-succeeded":              "[ddpy-3cd658a] refund:succeeded:10000.00",
	"session-completed":             "order_12345_PAY [py-661f87c61] under [pr-661f87c61 ps-661f87c61] paid PHP 10000.00",
	"session-expired":               "order_12345_PAY [ps-661f87c61] expired PHP 10000.00",

	"v2-payment-succeeded-direct-debit":    "25cfd0f9-baee-44ca-9a12- [ddpy-3cd658a] under [pr-5b26cae1-] paid PHP 1000.00 captured",
	"v3-authorization-card-session-suffix": "97ba0a32-b996-4abf-8a7b- [py-3f57d678-] under [pr-5593127f-] authorized IDR 10000.00",
	"v3-failure":                           "example_reference_id [py-1fdaf346-] under [pr-1fdaf346-] failed THB 10000.00",

	"v3-capture-card":                      "97ba0a32-b996-4abf-8a7b- [py-3f57d678-] under [pr-5593127f-] paid IDR 10000.00 captured",
	"v3-capture-one-off":                   "90392f42-d98a-49ef-a7f3- [py-1402feb0-] under [pr-1102feb0-] paid PHP 10000.01 captured",
	"v3-capture-reusable-va":               "test-1739083782 [py-4e0209e9-] under [pr-4f978be5-] paid IDR 10000.00 captured",
	"v3-capture-open-va-no-request-amount": "crypto-user-12345 [py-889cfe14-] under [pr-90392f42-] paid IDR 10001.00 captured",
}

func TestEveryPublishedCallback(t *testing.T) {
	provider := open(t, providers.Settings{})
	paths, _ := filepath.Glob(filepath.Join(testenv.SamplePath(t, "xendit"), "*.json"))
	if len(paths) < len(published) {
		t.Fatalf("found only %d samples", len(paths))
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		if strings.HasPrefix(name, "api-") {
			continue
		}
		item := read(t, provider, sample(t, name))
		got := summary(item.Observation)
		if item.Ignore != "" {
			got = "ignored " + got
		}
		if got != published[name] {
			t.Errorf("%s\n got %s\nwant %s", name, got, published[name])
		}
	}
}

func TestPublishedDetails(t *testing.T) {
	provider := open(t, providers.Settings{})
	for name, want := range map[string]statemachine.Details{
		"va-paid":                      {Channel: "va", Bank: "mandiri", VANumber: "1001470126"},
		"invoice-paid-bank-transfer":   {Channel: "va", Bank: "testbank", VANumber: "8458478548758748"},
		"v3-capture-reusable-va":       {Channel: "va", Bank: "bni"},
		"v3-capture-card":              {Channel: "card", RRN: "435205253972"},
		"dashboard-test-qr-2022-07-31": {Channel: "qris", RRN: "000111666"},
		"invoice-paid-qris-with-fees":  {Channel: "qris", RRN: "example"},
		"ewallet-capture-linkaja":      {Channel: "linkaja"},
	} {
		got := read(t, provider, sample(t, name)).Details
		dated := !got.PaidAt.IsZero()
		if got.PaidAt = (time.Time{}); got != want || !dated {
			t.Errorf("%s: got %+v (dated: %t), want %+v", name, got, dated, want)
		}
	}
}

func TestDashboardTestNeedsBothItsIDAndItsReference(t *testing.T) {
	provider := open(t, providers.Settings{})
	for name, canned := range map[string][]string{
		"dashboard-test-invoice":       {"579c8d61", "invoice_123"},
		"dashboard-test-ewallet":       {"ewc_95d", "test-payload"},
		"dashboard-test-qr-2022-07-31": {"qrpy_818", "testing_id"},
		"qr-2020-07-01-payment":        {"qrpy_818", "testing_id"},
		"va-paid":                      {"58a43520", "fixed-va"},
	} {
		for _, text := range canned {
			if item := read(t, provider, strings.ReplaceAll(sample(t, name), text, "real")); item.Ignore != "" || !item.Pays() {
				t.Errorf("%s without %s gave %+v", name, text, item)
			}
		}
	}
}

func TestRefField(t *testing.T) {
	provider := open(t, providers.Settings{RefField: "payment_method.reference_id"})
	if got := read(t, provider, sample(t, "v2-payment-succeeded-direct-debit")).Ref; got != "620b9df4-fe69-4bfd-b9d4-5cba6861db8a" {
		t.Errorf("the reference is %s", got)
	}
}
