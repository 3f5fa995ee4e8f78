package console

import (
	"errors"
	"net/http"
	"slices"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
)

// A timeline holds the bodies of its latest callbacks, if they are of the usual size, and links to the rest.
const (
	bodiesShown  = 20
	maxShownBody = 16 << 10
)

type orderPage struct {
	view.Order
	Open     []view.Exception
	Timeline db.List[db.Moment]
	Bodies   map[int64]string
	// Delivers says that the merchant has a destination.
	Delivers    bool
	Adjustments []adjustmentKind
}

// namedOrder reads the order that the query names. The merchant may be left out where there is only one.
func (v *visit) namedOrder() (view.Order, error) {
	if len(v.merchants()) > 1 {
		return view.Order{}, refuse(http.StatusBadRequest, "This link names no merchant. Search for the order instead.")
	}
	return v.store.Order(v.ctx, v.merchants()[0], v.http.Query("ref"))
}

func (v *visit) order() (err error) {
	p := orderPage{Bodies: map[int64]string{}, Delivers: len(v.destinations()) > 0}
	if p.Order, err = v.namedOrder(); errors.Is(err, db.ErrNotFound) {
		return refuse(http.StatusNotFound, "There is no order %.200q: it has not been registered, and no payment was booked to it.",
			v.http.Query("ref"))
	} else if err != nil {
		return err
	}
	p.Adjustments = adjustmentsFor(p.Order)
	open, err := v.store.Exceptions(v.ctx, db.ExceptionFilter{Merchants: v.merchants(), OrderRef: p.Ref}, db.Page{Limit: db.MaxLimit, Newest: true})
	if err != nil {
		return err
	}
	p.Open = slices.DeleteFunc(open.Items, func(x view.Exception) bool { return x.Status != db.ExceptionOpen })
	if p.Timeline, err = v.store.Timeline(v.ctx, p.Merchant, p.Ref, v.page()); err != nil {
		return err
	}
	if err := v.readBodies(p.Timeline.Items, p.Bodies); err != nil {
		return err
	}
	slices.Reverse(p.Timeline.Items)
	return v.render("order", "Order "+p.Ref, p)
}

func (v *visit) readBodies(moments []db.Moment, bodies map[int64]string) error {
	for _, moment := range moments {
		if _, done := bodies[moment.CallbackID]; done || moment.CallbackID == 0 || len(bodies) == bodiesShown {
			continue
		}
		callback, err := v.readCallback(moment.CallbackID)
		if err != nil && !errors.Is(err, db.ErrNotFound) {
			return err
		}
		if bodies[moment.CallbackID] = ""; len(callback.Body) <= maxShownBody {
			bodies[moment.CallbackID] = callback.Body
		}
	}
	return nil
}

func (v *visit) readCallback(id int64) (db.Callback, error) {
	list, err := v.store.Callbacks(v.ctx, db.CallbackFilter{ID: id}, db.Page{})
	if err != nil {
		return db.Callback{}, err
	} else if len(list.Items) == 0 {
		return db.Callback{}, db.ErrNotFound
	}
	return list.Items[0], nil
}

func (v *visit) callback() error {
	id, err := parseID(v.http.Params("id"))
	if err != nil {
		return err
	}
	callback, err := v.readCallback(id)
	if err != nil {
		return err
	}
	return v.render("callback", words(callback.Origin)+" from "+callback.Source, callback)
}

// actOnOrder is act for the order that the query names.
func (v *visit) actOnOrder(what string, do func(view.Order, *db.Action) (string, error)) error {
	order, err := v.namedOrder()
	if err != nil {
		return err
	}
	action := &db.Action{What: what, Merchant: order.Merchant, OrderRef: order.Ref}
	return v.act(action, orderLink(order.Merchant, order.Ref), func() (string, error) { return do(order, action) })
}
