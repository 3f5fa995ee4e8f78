package console

import (
	"net/http"
	"strconv"

	"github.com/sekali/sekali/db"
)

// act does something in the operator's name, and goes on to a page that shows the result. The action is on record before
// it begins, so none can happen without a trace.
func (v *visit) act(action *db.Action, next string, do func() (result string, err error)) error {
	return v.actToward(action, func() (string, string, error) {
		result, err := do()
		return result, next, err
	})
}

// actToward is act where the next page is known only afterwards.
func (v *visit) actToward(action *db.Action, do func() (result, next string, err error)) error {
	action.Operator = v.session.Operator
	if err := v.store.SaveAction(action); err != nil {
		return err
	}
	result, next, err := do()
	if err != nil {
		err = v.explain(err)
		result, action.Failed = err.Error(), true
	}
	action.Result = result
	if err := v.store.SaveAction(action); err != nil {
		v.log.Error().Err(err).Int64("action", action.ID).Str("result", result).Msg("a console action's result could not be recorded")
	}
	if err != nil {
		return err
	}
	return v.http.Redirect(link(next, "done", strconv.FormatInt(action.ID, 10)), http.StatusSeeOther)
}

// notice returns the action that led to this page, if any. Its words come from the record, so a link cannot forge them.
func (v *visit) notice() *db.Action {
	id, err := parseID(v.http.Query("done"))
	if err != nil || v.session == nil {
		return nil
	}
	action, err := v.store.Action(v.ctx, id)
	if err != nil || action.Operator != v.session.Operator || action.Result == "" {
		return nil
	}
	return &action
}

func (v *visit) actor(reason string) db.Actor {
	return db.Actor{Origin: db.FromOperator, Name: v.session.Operator, Reason: reason}
}

func (v *visit) activity() error {
	actions, err := v.store.Actions(v.ctx, v.page())
	if err != nil {
		return err
	}
	return v.render("activity", "Activity", actions)
}
