package console

import (
	"cmp"
	"fmt"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/orderref"
	"github.com/sekali/sekali/statemachine"
)

func (v *visit) exceptions() error {
	filter := db.ExceptionFilter{Merchants: v.merchants(), Status: db.ExceptionOpen, Kind: statemachine.ExceptionKind(v.http.Query("kind"))}
	if v.http.Query("status") == db.ExceptionResolved {
		filter.Status = db.ExceptionResolved
	}
	list, err := v.store.Exceptions(v.ctx, filter, v.page())
	if err != nil {
		return err
	}
	return v.render("exceptions", "Exceptions", struct {
		db.List[view.Exception]
		db.ExceptionFilter
		Kinds []statemachine.ExceptionKind
	}{list, filter, statemachine.ExceptionKinds})
}

func (v *visit) resolve() error {
	id, err := parseID(v.http.Params("id"))
	if err != nil {
		return err
	}
	action, by := &db.Action{What: fmt.Sprintf("Resolve exception %d", id)}, v.actor(v.field("note"))
	return v.act(action, v.next("/exceptions"), func() (string, error) {
		x, err := orderref.Resolve(v.store, v.merchants(), id, by)
		action.Merchant, action.OrderRef = x.Merchant, *cmp.Or(x.OrderRef, new(string))
		if action.Failed = x.ResolvedBy != by.Name || x.Note != by.Reason; action.Failed {
			return words(x.Kind) + " had been resolved already, so your note was not added: " + by.Reason, err
		}
		return words(x.Kind) + " resolved: " + x.Note, err
	})
}
