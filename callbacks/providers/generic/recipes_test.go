package generic

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/internal/gatewaytest"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/statemachine"
)

const secret = "0123456789abcdef-secret"

// recipes reads the sources on the manual's page, so that what it prints is what is tested.
func recipes(t testing.TB) map[string]providers.Settings {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "providers", "generic.md"))
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]providers.Settings{}
	for _, block := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		var file struct {
			Sources map[string]struct {
				Merchant, Provider string
				providers.Settings
			}
		}
		if err := toml.NewDecoder(strings.NewReader(block[1])).DisallowUnknownFields().Decode(&file); err != nil {
			t.Fatal(err)
		}
		for name, source := range file.Sources {
			source.Secrets = []string{secret}
			found[name] = source.Settings
		}
	}
	if len(found) != 4 {
		t.Fatalf("the page has %d recipes", len(found))
	}
	return found
}

func recipe(t *testing.T, name string) providers.Provider {
	return gatewaytest.Open(t, Kind, recipes(t)[name])
}

func summary(o statemachine.Observation) string {
	return fmt.Sprintf("%s|%s|%s|%s %d+%d|%v %d", o.Ref, o.IDs[0], o.Status, o.Currency, o.Amount, o.Fee, o.Parts, o.RefundTotal)
}

func TestRecipesReadTheSamples(t *testing.T) {
	for file, want := range map[string]string{
		"paystack/charge.success": "qTPrJoy9Bx|qTPrJoy9Bx|paid|NGN 10000+0|[] 0",
		"paystack/refund.processed": "T2154954_412829_3be32076_6lcg3|T2154954_412829_3be32076_6lcg3||NGN 0+0|" +
			"[{refund 132013318360 succeeded 5000}] 0",
		"razorpay/order.paid":                   "rcptid #1|pay_DESlfW9H8K9uqM|paid|INR 100+0|[] 0",
		"razorpay/refund.created":               "|pay_FPoJKWQQ8lK13n||INR 0+0|[{refund rfnd_FS8TWyPrCsa0OB succeeded 50000}] 0",
		"chapa/charge.success":                  "4FGFF4FFGD3|AP634JFwEbxd|paid|ETB 40000+0|[] 0",
		"chapa/charge.failed-cancelled":         "4FGFF4FFGD3|AP634JFwEbxd|failed|ETB 40000+0|[] 0",
		"addispay/success-callback.third-party": "order-1001|ADP-SAMPLE0001|paid|ETB 3000+30|[] 0",
	} {
		name, _, _ := strings.Cut(file, "/")
		if got := summary(gatewaytest.Observe(t, recipe(t, name), string(testenv.Sample(t, file+".json")))); got != want {
			t.Errorf("%s gave %s, want %s", file, got, want)
		}
	}
}

func TestRecipesPassTheVectors(t *testing.T) {
	for _, name := range []string{"paystack", "razorpay", "chapa"} {
		vector, settings := providers.ParseJSON(testenv.Sample(t, name+"/signature-vector.json")), recipes(t)[name]
		settings.Secrets = []string{vector.Need("secret")}
		provider, req := gatewaytest.Open(t, Kind, settings), &providers.Request{Header: http.Header{}, Body: []byte(vector.Need("body"))}
		req.Header.Set("chapa-signature", vector.Text("chapa-signature (constant, does not cover the body)"))
		if provider.Verify(req) == nil {
			t.Errorf("%s passes with no signature of the body", name)
		}
		header := vector.Text("header")
		if name == "chapa" {
			header = "x-chapa-signature"
		}
		req.Header.Set(header, vector.Need("signature", header))
		if err := provider.Verify(req); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		gatewaytest.Observe(t, provider, string(req.Body))
	}
}

func TestRecipesReadTheirOwnSampleCallbacks(t *testing.T) {
	for name, settings := range recipes(t) {
		provider := gatewaytest.Open(t, Kind, settings)
		callback, err := fixtures.Generic(fixtures.Account{Secret: secret, Keys: SampleKeys(settings)},
			fixtures.Notice{Ref: "A", PaymentID: "t1", Status: statemachine.Paid, Amount: 12_50, At: time.Now()})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		err = provider.Verify(&providers.Request{Service: callback.Service, Header: callback.Header, Body: callback.Body})
		if got := gatewaytest.Observe(t, provider, string(callback.Body)); err != nil || got.Ref != "A" || got.Amount != 12_50 {
			t.Errorf("%s gave %+v, %v", name, got, err)
		}
	}
}

func TestRefundsAndTotals(t *testing.T) {
	const razorpay = `{"event":"refund.failed","payload":{"refund":{"entity":{"id":"r1","amount":40}},` +
		`"payment":{"entity":{"id":"t1","amount":100,"currency":"INR","notes":{"order_id":"A"}}}}}`
	for _, c := range []struct{ recipe, body, want string }{
		{"razorpay", razorpay, "A|t1||INR 100+0|[{refund r1 failed 40}] 0"},
		{"chapa", `{"event":"charge.refunded","tx_ref":"A","reference":"t1","amount":"4.00","currency":"ETB"}`, "A|t1||ETB 0+0|[] 400"},
		{
			"addispay", `{"status":"Processed","order_id":7,"addispay_transaction_id":"t1","total_amount":20,"order":{"amount":30}}`,
			"7|t1|paid|ETB 2000+0|[] 0",
		},
		{
			"addispay", `{"status":"success","order_id":"A","addispay_transaction_id":"t1","total_amount":20,"order":{"amount":[]}}`,
			"A|t1|paid|ETB 2000+0|[] 0",
		},
	} {
		if got := summary(gatewaytest.Observe(t, recipe(t, c.recipe), c.body)); got != c.want {
			t.Errorf("%s gave %s, want %s", c.body, got, c.want)
		}
	}
}

const chapaPaid = `{"event":"charge.success","status":"success","tx_ref":"A","reference":"t1","amount":"4","currency":"ETB","mode":"live"}`

func TestUnreadable(t *testing.T) {
	with := func(old, changed string) string { return strings.Replace(chapaPaid, old, changed, 1) }
	gatewaytest.CheckUnreadable(t, recipe(t, "chapa"), map[string]string{
		`"topup:success" is not in statuses`:      with("charge.success", "topup"),
		`"charge.success:odd" is not in statuses`: with(`"success"`, `"odd"`),
		"at reference":        with(`"t1"`, `{}`),
		"at amount":           with(`"4"`, `false`),
		"finer than":          with(`"4"`, `4.001`),
		"currency is missing": with(`"ETB"`, `null`),
		"more than once":      with(`{`, `{"amount":"5",`),
	})
}

func TestIgnored(t *testing.T) {
	inTest := strings.Replace(chapaPaid, "live", "test", 1)
	for body, pays := range map[string]bool{
		inTest: true, `{"event":"payout.success","status":"success"}`: false, `{"event":"odd","mode":"test"}`: false,
	} {
		items, err := recipe(t, "chapa").Translate(&providers.Request{Body: []byte(body)})
		if err != nil || items[0].Ignore == "" || items[0].Pays() != pays {
			t.Errorf("%s gave %+v, %v", body, items, err)
		}
	}
	sandbox := recipes(t)["chapa"]
	sandbox.Environment = "sandbox"
	gatewaytest.Observe(t, gatewaytest.Open(t, Kind, sandbox), inTest)
}
