package console

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref"
	"github.com/sekali/sekali/statemachine"
)

type results struct {
	Text, Problem string
	// Day is the one that was searched, where the text is an amount and a date.
	Day      string
	Statuses []statemachine.Status
	Orders   db.List[view.Order]
	Payments db.List[view.FoundPayment]
}

// search shows what the text finds or, with no text, the latest orders.
func (v *visit) search() (err error) {
	r := &results{Text: strings.TrimSpace(v.http.Query("q")), Statuses: statemachine.OrderStatuses}
	if r.Text == "" {
		r.Orders, err = v.store.Orders(v.ctx, v.merchants(), statemachine.Status(v.http.Query("status")), v.page())
	} else {
		err = v.find(r)
	}
	if err != nil {
		r.Problem = v.refused(err)
	}
	return v.render("search", "Orders", r)
}

var amountAndDate = regexp.MustCompile(`^(\D{0,5}\d[\d.,]*\D{0,4}?)\s+(?:on\s+)?(\d{4}-\d\d?-\d\d?|\d\d?[/-]\d\d?[/-]\d{4}|\d\d? \pL+ \d{4}|(?i:today|yesterday))$`)

func (v *visit) find(r *results) (err error) {
	// An order is found even where no payment is: that is the case in which a customer calls.
	for _, merchant := range v.merchants() {
		if order, err := v.store.Order(v.ctx, merchant, r.Text); err == nil {
			r.Orders.Items = append(r.Orders.Items, order)
		} else if !errors.Is(err, db.ErrNotFound) {
			return err
		}
	}
	finder := orderref.Finder{Store: v.store, Config: v.cfg, Merchants: v.merchants()}
	match := amountAndDate.FindStringSubmatch(r.Text)
	if match == nil || len(r.Orders.Items) > 0 {
		r.Payments, err = finder.Find(v.ctx, orderref.Query{Text: r.Text}, v.page())
		return err
	}
	day, err := v.readDay(match[2])
	if err != nil {
		return err
	}
	r.Day = day.Format("Monday 2 January 2006")
	r.Payments, err = v.findByAmount(finder, match[1], day)
	return err
}

func (v *visit) readDay(text string) (time.Time, error) {
	if ago := slices.Index([]string{"today", "yesterday"}, strings.ToLower(text)); ago >= 0 {
		return midnight(time.Now().In(v.cfg.Zone), -ago), nil
	}
	for _, layout := range []string{"2006-1-2", "2/1/2006", "2-1-2006", "2 Jan 2006", "2 January 2006"} {
		if day, err := time.ParseInLocation(layout, text, v.cfg.Zone); err == nil {
			return day, nil
		}
	}
	return time.Time{}, refuse(http.StatusUnprocessableEntity, "%.40q is not a date. Write it like 2027-01-31 or 31/1/2027.", text)
}

// findByAmount reads the amount in rupiah and in each other currency that was paid that day, as 1.500 is not the same in all.
func (v *visit) findByAmount(finder orderref.Finder, text string, day time.Time) (found db.List[view.FoundPayment], err error) {
	takings, err := v.store.Takings(v.ctx, v.merchants(), day, midnight(day, 1))
	if err != nil {
		return found, err
	}
	currencies := []money.Currency{money.IDR}
	for _, t := range takings {
		if t.Currency != "" && !slices.Contains(currencies, t.Currency) {
			currencies = append(currencies, t.Currency)
		}
	}
	var unread error
	read := false
	for _, currency := range currencies {
		amount, err := readAmount(text, currency)
		if unread = cmp.Or(unread, err); err != nil {
			continue
		}
		read = true
		list, err := finder.Find(v.ctx, orderref.Query{Amount: amount, Currency: string(currency), Date: day.Format("2006-01-02Z07:00")}, v.page())
		if err != nil {
			return found, err
		}
		if found.Items = append(found.Items, list.Items...); list.More {
			found.More, found.Next = true, max(found.Next, list.Next)
		}
	}
	if !read {
		return found, unread
	}
	return found, nil
}
