package midtrans

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/internal/testenv"
)

const twoRefunds = "refund_total:1200000 refund:succeeded:1 refund:succeeded:2 30000.00 credit_card bni"

// sampleReadings holds what each sample says, then its amount, channel, bank and account number.
var sampleReadings = map[string]string{
	"constructed-qris-fee-imposed":            "paid 10000.00 qris",
	"dashboard-test":                          "ignored",
	"doc-bca-klikpay-settlement":              "paid 912844.00 bca_klikpay",
	"doc-bca-va-settlement":                   "paid 100000.00 bank_transfer bca 333333333333333",
	"doc-bni-va-settlement":                   "paid 150000.00 bank_transfer bni 3333000000111111",
	"doc-bri-va-settlement":                   "paid 300000.00 bank_transfer bri 123456789123456789",
	"doc-brimo-settlement":                    "paid 5622200.00 bri_epay",
	"doc-card-cancel":                         "cancelled:voids 244108.00 credit_card mandiri",
	"doc-card-capture":                        "paid 10000.00 credit_card bni",
	"doc-card-partial-refund":                 twoRefunds,
	"doc-card-partial-refund-bank-confirmed":  twoRefunds,
	"doc-cimb-clicks-settlement":              "paid 2444700.00 cimb_clicks",
	"doc-gopay-settlement":                    "paid 154600.00 gopay",
	"doc-gopay-settlement-no-currency":        "paid 275000.00 gopay",
	"doc-indomaret-settlement":                "paid 336000.00 cstore indomaret 300063000630006300",
	"doc-klikbca-settlement":                  "paid 1713600.00 bca_klikbca",
	"doc-mandiri-bill-settlement":             "paid 30000.00 echannel mandiri 990000000260",
	"doc-payment-link-pending-numeric-fields": "pending 10000.00 bank_transfer bca 00018929808",
	"doc-permata-va-settlement":               "paid 185000.00 bank_transfer permata 8562000087926752",
	"doc-qris-expire":                         "expired 275000.00 qris",
	"doc-qris-pending":                        "pending 275000.00 qris",
	"doc-qris-settlement":                     "paid 5539.00 qris gopay",
	"doc-shopeepay-settlement":                "paid 16700.00 shopeepay",
	"signed-expire":                           "expired 50000.00 qris",
	"signed-partial-refund":                   "refund_total:5000000 150000.00 gopay",
	"signed-payment-link":                     "paid 275000.00 gopay",
	"signed-pending":                          "pending 75000.00 bank_transfer",
	"signed-refund":                           "refund_total:15000000 150000.00 credit_card",
	"signed-settlement":                       "paid 150000.00 credit_card",
	"status-card-settlement":                  "paid 10000.00 credit_card bni",
}

func TestPublishedSamples(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.SamplePath(t, "midtrans"), "doc-*.json"))
	for _, path := range paths {
		if sampleReadings[strings.TrimSuffix(filepath.Base(path), ".json")] == "" {
			t.Errorf("%s has no expected reading", path)
		}
	}
	for name, want := range sampleReadings {
		body := testenv.Sample(t, "midtrans/"+name+".json")
		var published fields
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if err := decoder.Decode(&published); err != nil {
			t.Fatal(err)
		}
		// The key that signed the documentation's samples is not public.
		if strings.HasPrefix(name, "doc-") || strings.HasPrefix(name, "status-") {
			body = sign(t, published)
		}
		item, got := translate(t, open(t, providers.Settings{}), body), "ignored"
		if item.Ignore == "" {
			words := append(item.Keys(), item.Amount.Format(item.Currency), item.Channel, item.Bank, item.VANumber)
			got = strings.TrimSpace(strings.Join(words, " "))
			if item.Ref != published["order_id"] || item.IDs[0] != published["transaction_id"] || item.Currency != "IDR" {
				t.Errorf("%s gave %+v", name, item)
			}
		}
		if got != want {
			t.Errorf("%s reads %q, want %q", name, got, want)
		}
	}
}

func TestPublishedVectors(t *testing.T) {
	var vectors []map[string]string
	if err := json.Unmarshal(testenv.Sample(t, "midtrans/vectors.json"), &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("%d vectors, %v", len(vectors), err)
	}
	for _, v := range vectors {
		body := fmt.Appendf(nil, `{"order_id":%q,"status_code":%q,"gross_amount":%q,"signature_key":%q}`,
			v["order_id"], v["status_code"], v["gross_amount"], v["signature_key"])
		p := open(t, providers.Settings{Secrets: []string{v["server_key"]}})
		if err := p.Verify(&providers.Request{Body: body}); err != nil {
			t.Errorf("%s: %v", v["order_id"], err)
		}
	}
}
