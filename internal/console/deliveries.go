package console

import (
	"net/http"
	"slices"
	"strings"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
)

// destinations lists those of the merchants in view.
func (v *visit) destinations() []*db.Destination {
	return slices.DeleteFunc(v.cfg.LedgerDestinations(), func(d *db.Destination) bool { return !v.covers(d.Merchant) })
}

func (v *visit) destinationStates() ([]db.DestinationState, error) {
	var names []string
	for _, destination := range v.destinations() {
		names = append(names, destination.Name)
	}
	return v.store.DestinationStates(v.ctx, names)
}

// queueStatuses are the filters on offer. The queue's index answers each, however long the history is.
var queueStatuses = []db.DeliveryStatus{db.Undelivered, db.Retrying}

type deliveriesPage struct {
	db.List[db.Delivery]
	States     []db.DestinationState
	Status     db.DeliveryStatus
	Statuses   []db.DeliveryStatus
	MerchantOf map[string]string
}

func (v *visit) deliveries() (err error) {
	p := deliveriesPage{Statuses: queueStatuses, MerchantOf: map[string]string{}}
	if status := db.DeliveryStatus(v.http.Query("status")); slices.Contains(queueStatuses, status) {
		p.Status = status
	}
	for _, destination := range v.destinations() {
		p.MerchantOf[destination.Name] = destination.Merchant
	}
	if p.States, err = v.destinationStates(); err != nil {
		return err
	}
	if p.List, err = v.store.Deliveries(v.ctx, db.DeliveryFilter{Destinations: v.destinations()}, p.Status, v.page()); err != nil {
		return err
	}
	return v.render("deliveries", "Deliveries", p)
}

// retry tries one failed delivery again or, where the form names none, all of a destination's.
func (v *visit) retry() (err error) {
	destination := v.cfg.Destinations[v.field("destination")]
	if destination == nil {
		return refuse(http.StatusNotFound, "There is no such destination.")
	}
	filter, what := db.DeliveryFilter{Destinations: []*db.Destination{destination.Ledger}}, "Retry failed deliveries"
	if id := v.field("id"); id != "" {
		if filter.ID, err = parseID(id); err != nil {
			return err
		}
		what = "Retry delivery " + id
	}
	return v.act(&db.Action{What: what}, v.next("/deliveries"), func() (string, error) {
		done, err := v.store.Retry(v.ctx, filter)
		return describeRedone(done), err
	})
}

func (v *visit) deliverAgain() error {
	return v.actOnOrder("Deliver again", func(order view.Order, _ *db.Action) (string, error) {
		if len(v.destinations()) == 0 {
			return "", refuse(http.StatusConflict, "This merchant has no destination to deliver to.")
		}
		done, err := v.store.Replay(v.ctx, db.DeliveryFilter{Destinations: v.destinations(), OrderRef: order.Ref})
		return describeRedone(done), err
	})
}

func describeRedone(all []db.Redone) string {
	var sentences []string
	for _, done := range all {
		sentences = append(sentences, "Queued "+plural(done.Events, "event")+" again for "+done.Destination+".")
		if done.Resumed {
			sentences = append(sentences, "Sending to it has resumed.")
		}
	}
	return strings.Join(sentences, " ")
}
