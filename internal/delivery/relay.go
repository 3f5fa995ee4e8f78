package delivery

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

type orderEvent = view.Event[view.OrderChange]

// relay sends the provider's own request behind an event, if a handler written for the provider should see it.
func (s *sender) relay(ctx context.Context, p *db.Parcel) (result, error) {
	var event orderEvent
	if err := json.Unmarshal(p.Body, &event); err != nil {
		return result{}, err
	}
	callback, repeat, err := s.store.CallbackBehind(ctx, s.destination.Ledger.Name, p)
	if err != nil {
		return result{}, err
	}
	name := event.Data.Order.Source
	if callback != nil {
		name = callback.Source
	}
	source := s.destination.Sources[name]
	switch {
	case source == nil && name != "":
		return skipped("it is of source " + name), nil
	case !worthRelaying(&event):
		return skipped("it changes nothing that the shop acts on"), nil
	case callback == nil || callback.Body == "":
		return alarming("no stored callback lies behind the change"), nil
	}
	message, err := s.original(source, callback, &event)
	switch {
	case errors.Is(err, errOvertaken) && repeat:
		return alarming("the news came before the payment did, and only the payment's own callback was relayed"), nil
	case repeat:
		return skipped("its callback was relayed with the event before"), nil
	case errors.Is(err, errOvertaken) && callback.Origin == db.FromCallback && event.Data.Payment.Status == statemachine.Reversed:
		return skipped(err.Error()), nil
	case err != nil:
		return alarming(err.Error()), nil
	}
	// Xendit has a header of this name too, by which a handler may know a repeat.
	return s.post(ctx, cmp.Or(message.Header.Get("Webhook-Id"), event.ID), message), nil
}

func skipped(why string) result {
	return result{Try: db.Try{At: time.Now(), Outcome: db.Skipped, Reply: why}}
}

func alarming(why string) result {
	r := skipped(why)
	r.alarm = why
	return r
}

// worthRelaying is false for news of a payment that leaves its order as it was, such as another attempt's expiry. A
// handler would take that for news of the order. While the order is unpaid, a new or failed try is harmless.
func worthRelaying(event *orderEvent) bool {
	data := &event.Data
	if event.Type != statemachine.OrderUpdated || strings.Trim(data.Change, "0.") != "" {
		return true
	}
	return data.Order.Status == statemachine.Pending && data.Payment != nil &&
		(data.Payment.Status == statemachine.Pending || data.Payment.Status == statemachine.Failed)
}

var errOvertaken = errors.New("what the provider sent says only that it was paid, and the money has been taken back")

// original rebuilds the provider's request from a stored callback or look-up answer.
func (s *sender) original(source *config.Source, callback *db.Callback, event *orderEvent) (providers.Kept, error) {
	message := providers.Kept{Service: callback.Service, Header: callback.Header, Body: []byte(callback.Body)}
	payment := event.Data.Payment
	if callback.Origin != db.FromCallback {
		relayer, can := source.Provider.(providers.AnswerRelayer)
		if !can || callback.Origin != db.FromLookup || payment == nil {
			return message, providers.ErrOtherShape
		}
		var err error
		if message, err = relayer.RelayAnswer(message.Body, payment.ID); err != nil {
			return message, err
		}
	}
	if payment != nil && takesBack(event.Type, payment) && onlyPays(source, message, callback.ReceivedAt) {
		return message, errOvertaken
	}
	return source.Provider.(providers.Relayer).Relay(message, s.destination.Target, time.Now()), nil
}

func takesBack(kind statemachine.EventType, payment *view.Payment) bool {
	status := statemachine.Status(strings.TrimPrefix(string(kind), "order."))
	return payment.Status == statemachine.Reversed || slices.Contains([]statemachine.Status{
		statemachine.Refunded, statemachine.PartiallyRefunded, statemachine.ChargedBack, statemachine.Disputed,
	}, status)
}

// onlyPays reports whether all that a message says is that its payments were made.
func onlyPays(source *config.Source, message providers.Kept, at time.Time) bool {
	items, _ := source.Provider.Translate(&providers.Request{
		Service: message.Service, Header: message.Header, Body: message.Body, ReceivedAt: at,
	})
	return len(items) > 0 && !slices.ContainsFunc(items, func(item providers.Item) bool {
		return item.Status != statemachine.Paid || item.RefundTotal+item.ChargebackTotal > 0 || slices.ContainsFunc(item.Parts,
			func(part statemachine.Part) bool { return part.Kind != statemachine.Capture })
	})
}
