package db

import (
	"testing"

	"github.com/sekali/sekali/statemachine"
)

func TestAPaymentIsFoundByItsRefundsID(t *testing.T) {
	d := newDesk(t)
	failed := refundFact(40, "t1")
	failed.Parts[0].State = statemachine.PartFailed
	d.send(refundFact(40, "t1"), paidFact("A", 100, "t1"), failed, paidFact("B", 100, "t2"))
	for merchant, want := range map[string]string{"shop": "[t1]", "other": "[]"} {
		found, err := d.FindPayments(t.Context(), Search{Merchants: []string{merchant}, Sources: []*Source{d.source}, Text: "r"}, Page{})
		d.must(err)
		var ids []string
		for _, p := range found.Items {
			ids = append(ids, p.ID)
		}
		d.expect("found for "+merchant, ids, want)
	}
}
