package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sekali/sekali/internal/demo"
)

func TestTheDemoFulfilsEachPaidOrderOnce(t *testing.T) {
	t.Parallel()
	n := newNode(t, "")
	story := decode[demo.Story](t, n.run("demo", "--json", "--config", "absent.toml"))
	var orders, outcomes []string
	for _, order := range story.Orders {
		orders = append(orders, fmt.Sprint(order.Ref, " ", order.Status, " ", order.Fulfilled))
	}
	for _, step := range story.Steps {
		outcomes = append(outcomes, step.Outcome)
	}
	equal(t, "orders", strings.Join(orders, ", "),
		"INV-1001 paid 1, INV-1002 paid 1, INV-1003 paid 1, INV-1004 pending 0, INV-1005 paid 1, INV-1006 paid 1")
	contains(t, strings.Join(outcomes, "\n"), "200 held, confirmed, applied", "200 duplicate", "200 stale", "401 rejected", "looked up")
	if len(story.Findings) != 1 || story.Findings[0].Kind != "amount_mismatch" || story.Findings[0].OrderRef != "INV-1001" {
		t.Errorf("findings: %+v", story.Findings)
	}
	if story.Shop.Failed == 0 {
		t.Error("the shop never failed")
	}
}
