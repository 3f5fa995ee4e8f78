package db

import (
	"database/sql"
	"slices"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// The bounds of an order's schedule. A watch is counted from the order's last news or, if that is later, its expiry.
const (
	longestWait    = 12 * time.Hour
	watchLiveFor   = 7 * 24 * time.Hour
	watchOverFor   = 2 * 24 * time.Hour
	retryFailedFor = 7 * 24 * time.Hour
)

// News of an order that is watched already starts its back-off afresh, and never puts its next look-up off.
var watchRows = &table{
	name: "lookups", columns: []string{"order_id", "source", "news_at", "due_at"},
	onConflict: ` ON CONFLICT (order_id, source) DO UPDATE SET news_at = excluded.news_at,
		due_at = CASE WHEN lookups.due_at < excluded.due_at THEN lookups.due_at ELSE excluded.due_at END`,
}

// unpaid reports whether an order still waits for money.
func unpaid(order *statemachine.Order) bool { return !order.Open && !order.Covered() }

// over reports whether no payment is expected any longer, although one may still come.
func over(order *statemachine.Order) bool {
	status := order.Status()
	return order.Expired || status != statemachine.Pending && status != statemachine.Authorized && status != statemachine.PartiallyPaid
}

// watch has an unpaid order looked up at a source, should nothing more be heard of it.
// After is the source's LookupAfter.
func (t *tx) watch(order *orderRow, source string, after time.Duration) {
	if after > 0 && source != "" && unpaid(&order.Order) {
		t.schedule(order, source, byExpiry(&order.Order, t.now.Add(after)))
	}
}

func (t *tx) schedule(order *orderRow, source string, due time.Time) {
	if order.watched {
		t.flush() // one statement may not change a row twice
	}
	order.watched = true
	t.insert(watchRows, order.id, source, millis(t.now), millis(due))
}

// watchPayment watches the order of a payment that is new, and could still be paid or tried again.
func (s *step) watchPayment() {
	if p := s.payment; !p.WasPaid && !p.Lapsed && s.change.PaymentBefore.Highest == "" {
		s.watch(s.order, p.Source, s.entry.Source.LookupAfter)
	}
}

// byExpiry brings a look-up forward to an expiry that is not recorded yet.
func byExpiry(order *statemachine.Order, due time.Time) time.Time {
	if !order.Expired && !order.ExpiresAt.IsZero() && order.ExpiresAt.Before(due) {
		return order.ExpiresAt
	}
	return due
}

// ClaimLookup returns the reference of the order that has been due longest at a source, and keeps it from others for a
// lease. It returns none while the source rests or, with afterConfirmations, has confirmations due. More reports that
// it is worth calling again at once.
func (s *Store) ClaimLookup(source *Source, afterConfirmations bool) (ref string, more bool, err error) {
	err = s.write(func(t *tx) error {
		ref, more = "", false
		if standing := t.standing(source.Name); standing.Resting(t.now) || afterConfirmations && t.confirmationsDue(source) {
			return nil
		}
		var due []*orderRow
		t.query(`SELECT `+orderColumns+` FROM lookups l JOIN orders o ON o.id = l.order_id
			WHERE l.source = $1 AND l.due_at <= $2 ORDER BY l.due_at LIMIT $3`,
			[]any{source.Name, millis(t.now), rowsAtOnce}, func(rows *sql.Rows) error {
				order, err := scanOrder(rows)
				due = append(due, order)
				return err
			})
		for _, order := range due {
			switch more = true; {
			case order.Merchant != source.Merchant, !unpaid(&order.Order) && !mayPayAgain(t.attemptsAt(order, source.Name)):
				t.later(`DELETE FROM lookups WHERE source = ? AND order_id IN (...) AND asked_at IS NULL`, source.Name, order.id)
				t.later(`UPDATE lookups SET due_at = NULL WHERE source = ? AND order_id IN (...)`, source.Name, order.id)
			case ref == "":
				ref = order.Ref
				t.run(`UPDATE lookups SET due_at = $3 WHERE order_id = $1 AND source = $2`, order.id, source.Name, millis(t.now.Add(LookupLease)))
			}
		}
		return nil
	})
	return ref, more, err
}

func (t *tx) confirmationsDue(source *Source) (due bool) {
	t.query(`SELECT EXISTS (SELECT 1 FROM confirmations WHERE source = $1 AND ask_at <= $2)`, []any{source.Name, millis(t.now)},
		func(rows *sql.Rows) error { return rows.Scan(&due) })
	return due
}

// An Asking is one round of questions about an order.
type Asking struct {
	// Began is before the leads were read. At is when the first question was put, or zero if none was.
	Began, At time.Time
	// Result and Detail are shown in the timeline.
	Result, Detail string
	// Answered says that every question got an answer, if only "not found". Deferred says that the obstacle was the
	// source's rate limit or its key.
	Answered, Deferred bool
	// Partial says that not all of the order's leads were followed, which leaves the schedule as it is.
	Partial bool
}

// A watchRow is an order's schedule at one source.
type watchRow struct {
	newsAt, dueAt, askedAt, answeredAt, failingSince time.Time
}

const watchColumns = `l.news_at, l.due_at, l.asked_at, l.answered_at, l.failing_since`

func (w *watchRow) targets() []any {
	return []any{
		timeColumn(&w.newsAt), timeColumn(&w.dueAt), timeColumn(&w.askedAt), timeColumn(&w.answeredAt), timeColumn(&w.failingSince),
	}
}

// NoteAsking records a round of questions, whose answers are recorded already, and schedules the next. It returns the
// order's status, which is empty where there is no such order.
func (s *Store) NoteAsking(source *Source, ref string, asking Asking) (status statemachine.Status, err error) {
	err = s.write(func(t *tx) error {
		order := t.orderByRef(source.Merchant, ref)
		if status = ""; order == nil {
			return nil
		}
		w := watchRow{newsAt: t.now}
		t.query(`SELECT `+watchColumns+` FROM lookups l WHERE order_id = $1 AND source = $2`, []any{order.id, source.Name},
			func(rows *sql.Rows) error { return rows.Scan(w.targets()...) })
		if !asking.Partial {
			w.advance(&order.Order, t.attemptsAt(order, source.Name), source.LookupAfter, asking, t.now)
		}
		if order.Overdue && !asking.At.IsZero() {
			order.Overdue = false // the sweeper takes it up again, and decides whether it must still wait
			t.saveOrder(order)
		}
		t.run(`INSERT INTO lookups (order_id, source, news_at, due_at, answered_at, failing_since) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (order_id, source) DO UPDATE SET due_at = excluded.due_at, answered_at = excluded.answered_at,
			failing_since = excluded.failing_since`,
			order.id, source.Name, millis(w.newsAt), millis(w.dueAt), millis(w.answeredAt), millis(w.failingSince))
		if !asking.At.IsZero() {
			t.run(`UPDATE lookups SET id = $3, asked_at = $4, times = times + 1, result = $5, detail = $6 WHERE order_id = $1 AND source = $2`,
				order.id, source.Name, t.nextID(), millis(asking.At), asking.Result, prose(asking.Detail))
		}
		status = order.Status()
		return nil
	})
	return status, err
}

// advance sets when to ask next. Waits grow with the time that has passed, so there is no count of tries to use up.
func (w *watchRow) advance(order *statemachine.Order, attempts []*Attempt, after time.Duration, asking Asking, now time.Time) {
	if asking.Answered {
		w.answeredAt, w.failingSince = asking.At, time.Time{}
	} else if !asking.At.IsZero() && (w.failingSince.IsZero() || lapsedBetween(order, w.failingSince, now)) {
		w.failingSince = now
	}
	switch failing := now.Sub(w.failingSince); {
	case w.dueAt.IsZero(), !unpaid(order) && !mayPayAgain(attempts):
		w.dueAt = time.Time{}
	case asking.At.IsZero(), slices.ContainsFunc(attempts, func(a *Attempt) bool { return a.lost(now) && !a.lost(asking.Began) }):
		w.dueAt = now
	case asking.Deferred:
		// The source's pause does the waiting. This keeps one order that is always refused from renewing it at once.
		w.dueAt = now.Add(min(failing/4, time.Hour))
	case asking.Answered:
		w.dueAt = w.afterAnswer(order, after, now)
	case failing > retryFailedFor && order.ExpiresAt.Before(now):
		w.dueAt = time.Time{}
	default:
		w.dueAt = now.Add(min(max(failing, min(after, 5*time.Second)), longestWait))
		if order.ExpiresAt.After(now) {
			w.dueAt = byExpiry(order, w.dueAt)
		}
	}
}

func (w *watchRow) afterAnswer(order *statemachine.Order, after time.Duration, now time.Time) time.Time {
	quiet := now.Sub(w.newsAt)
	lapsed := lapsedBetween(order, time.Time{}, w.answeredAt)
	if lapsed {
		quiet = min(quiet, now.Sub(order.ExpiresAt))
	}
	wait, watchFor := quiet, watchLiveFor
	if over(order) {
		wait, watchFor = 3*quiet, watchOverFor
	}
	due := now.Add(max(after, min(wait, longestWait)))
	switch {
	case !lapsed && !order.ExpiresAt.IsZero() && order.CancelledAt.IsZero() && unpaid(order):
		return byExpiry(order, due)
	case quiet >= watchFor:
		return time.Time{}
	}
	return due
}

// lapsedBetween reports whether the order's time ran out after one moment, and by another.
func lapsedBetween(order *statemachine.Order, from, to time.Time) bool {
	return order.ExpiresAt.After(from) && !order.ExpiresAt.After(to)
}
