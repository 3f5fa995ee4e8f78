package e2e

import (
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/statemachine"
)

func (n *node) scrape() string {
	return n.call(http.MethodGet, "/metrics", "", "Authorization", "").body
}

func (n *node) postUnreadable() {
	callback := signed(n.t, "xendit", notice("X", "x", statemachine.Paid, 1))
	callback.Body = []byte("not understood")
	_, outcome := n.post("xendit", callback)
	equal(n.t, "outcome", outcome, "unreadable")
}

func destinationAt(url string) string {
	return "[destinations.app]\nmerchant = 'shop'\nurl = '" + url + "'\nretry_after = [" + strings.Repeat("'200ms', ", 300) + "]\n" +
		"secrets = ['whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=']\n"
}

func TestMetricsCountWhatHappenedAndOutlastAReload(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	n.pay(1)
	n.pay(1)
	n.reload(baseConfig, "configuration reloaded")
	n.pay(1)
	n.post("midtrans", fixtures.Callback{Body: []byte("{}")})
	n.post("a-stranger-named-this", fixtures.Callback{})
	n.postUnreadable()
	n.call(http.MethodPut, orderPath("B"), `{"amount": "1000", "currency": "IDR"}`)
	n.call(http.MethodPut, orderPath("B"), `{"amount": "2000", "currency": "IDR"}`)
	n.call(http.MethodPost, orderPath("INV-1")+"/cancel", "")

	scraped := n.scrape()
	contains(t, scraped,
		`sekali_callbacks_total{outcome="applied",source="midtrans"} 1`+"\n",
		`sekali_callbacks_total{outcome="duplicate",source="midtrans"} 2`+"\n",
		`sekali_callbacks_total{outcome="rejected",source="midtrans"} 1`+"\n",
		`sekali_callbacks_total{outcome="applied",source="xendit"} 0`+"\n",
		`sekali_callback_reply_seconds_count{source="midtrans"} 4`+"\n",
		`sekali_exceptions_open{kind="unreadable",merchant="shop"} 1`+"\n",
		`sekali_api_refusals_total{status="409"} 1`+"\n",
		`sekali_api_refusals_total{status="422"} 1`+"\n",
		"sekali_database_up 1\n", "sekali_database_size_bytes ", "sekali_commit_seconds_count ", "sekali_lookups_total{")
	equal(t, "a stranger's label", strings.Contains(scraped, "stranger"), false)
}

func TestTheManualAndTheAlertRulesNameTheRealMetrics(t *testing.T) {
	t.Parallel()
	testenv.OnlyOnSQLite(t)
	n := newNode(t, "[tls]\ncert_file = \"cert.pem\"\nkey_file = \"key.pem\"\n"+baseConfig+destinationAt("{{nowhere}}"))
	trusted := n.writeCertificate()
	n.start()
	equal(t, "callback", n.payOverTLS(&tls.Config{RootCAs: trusted}), nil)
	eventually(t, "the callback is tallied", func() bool { return strings.Contains(n.scrape(), "sekali_last_callback") })
	scraped, names := n.scrape(), regexp.MustCompile(`sekali_\w+`)
	text := func(path string) string {
		content, err := os.ReadFile(filepath.Join(testenv.Root(t), path))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	contains(t, scraped, names.FindAllString(text("deploy/alerts.yml")+text("docs/monitoring.md"), -1)...)
	for _, declared := range regexp.MustCompile(`# TYPE (sekali_\w+)`).FindAllStringSubmatch(scraped, -1) {
		contains(t, text("docs/monitoring.md"), declared[1])
	}
}

func TestRetentionPrunesBodiesAndKeepsKeys(t *testing.T) {
	t.Parallel()
	n := serve(t, baseConfig)
	n.postUnreadable()
	n.post("midtrans", fixtures.Callback{Body: []byte("{}")})
	n.pay(1)
	n.awaitRejected("midtrans", 1)
	n.reload("[retention]\nbodies = \"1ms\"\nrejected = \"1ms\"\n"+baseConfig, "configuration reloaded")
	var stored []db.Callback
	eventually(t, "the body is pruned", func() bool {
		stored = decode[struct{ Callbacks []db.Callback }](t, n.run("callbacks", "list", "--json")).Callbacks
		return stored[0].Pruned
	})
	equal(t, "the pruned body", stored[0].Body, "")
	equal(t, "the unreadable body", stored[1].Body, "not understood")
	equal(t, "rejected", len(n.rejected("midtrans")), 0)
	equal(t, "a late duplicate", n.pay(1), "duplicate")
	equal(t, "amount", n.order("INV-1").AmountPaid, "10000.00")
}

func TestABodyIsKeptUntilItIsRelayed(t *testing.T) {
	t.Parallel()
	var open atomic.Bool
	shop := fake(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !open.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	relay, _, _ := strings.Cut(destinationAt(shop), "secrets")
	n := serve(t, "[retention]\nbodies = '1ms'\ndelivery_tries = '1ms'\n"+baseConfig+relay+"format = 'original'\n")
	n.pay(1)
	n.send("other-midtrans", notice("INV-2", "t2", statemachine.Paid, 10000))
	pruned := func(source string) bool {
		return decode[struct{ Callbacks []db.Callback }](t, n.run("callbacks", "list", "--source", source, "--json")).Callbacks[0].Pruned
	}
	eventually(t, "a later body, which is owed to nobody, is pruned", func() bool { return pruned("other-midtrans") })
	equal(t, "pruned while it is owed", pruned("midtrans"), false)
	contains(t, n.scrape(), `sekali_delivery_backlog{destination="app"} 1`+"\n")

	open.Store(true)
	eventually(t, "it is pruned", func() bool { return pruned("midtrans") })
	contains(t, n.scrape(), `sekali_delivery_backlog{destination="app"} 0`+"\n", `sekali_delivery_oldest_age_seconds{destination="app"} 0`+"\n")
	eventually(t, "its tries are pruned", func() bool {
		return !strings.Contains(n.call(http.MethodGet, orderPath("INV-1")+"/timeline", "").body, `"delivery"`)
	})
}
