package callbacks

import (
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/adyen"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/money"
)

func TestAnUnknownEventDoesNotKeepThePaymentBesideItFromBeingBooked(t *testing.T) {
	const key = "00ff"
	provider, err := adyen.Kind.New(providers.Settings{Secrets: []string{key}, Capture: "automatic"})
	if err != nil {
		t.Fatal(err)
	}
	sent, err := fixtures.AdyenEvents(fixtures.Account{Secret: key}, time.Now(),
		fixtures.AdyenEvent{Code: "NOVEL", ID: "p0", Ref: "B", Amount: 100_00, Currency: money.IDR},
		fixtures.AdyenEvent{Code: "AUTHORISATION", ID: "p1", Ref: "A", Amount: 100_00, Currency: money.IDR})
	if err != nil {
		t.Fatal(err)
	}
	items, err := readItems(provider, &providers.Request{Body: sent.Body})
	if len(items) != 1 || items[0].Ref != "A" || !items[0].Pays() || err == nil || !strings.Contains(err.Error(), "NOVEL") {
		t.Errorf("got %+v, %v", items, err)
	}
}
