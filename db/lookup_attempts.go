package db

import (
	"context"
	"slices"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// attemptsAsked is how many of an order's latest attempts are looked up.
const attemptsAsked = 20

// lost reports whether a look-up is still to settle how the attempt's call went.
func (a *Attempt) lost(now time.Time) bool {
	return !a.Settled() && !a.Absent && !now.Before(a.LeaseUntil)
}

func (t *tx) attemptsAt(order *orderRow, source string) []*Attempt {
	latest := t.attemptsWhere(`order_id = $1 ORDER BY id DESC LIMIT $2`, order.id, attemptsAsked)
	return slices.DeleteFunc(latest, func(a *Attempt) bool { return a.Source != source })
}

// mayPayAgain reports whether an order that is paid could be paid a second time through one of the attempts.
func mayPayAgain(attempts []*Attempt) bool {
	return slices.ContainsFunc(attempts, func(a *Attempt) bool {
		return !a.Settled() && !a.Absent || a.Replaced && a.Outcome != statemachine.AttemptRejected
	})
}

// ScheduleUnknownAttempts has each attempt whose answer is lost looked up at once, where its source is among the asked.
// From there on it is part of its order's schedule. It reports whether there may be more.
func (s *Store) ScheduleUnknownAttempts(now time.Time, asked Asked) (more bool, err error) {
	unknown, err := s.UnknownAttempts(context.Background(), now, Page{})
	if err != nil || len(unknown.Items) == 0 {
		return false, err
	}
	return unknown.More, s.write(func(t *tx) error {
		for _, a := range unknown.Items {
			taken := t.run(`UPDATE attempts SET ask_at = NULL WHERE id = $1 AND ask_at <= $2`, a.ID, millis(now)) > 0
			if taken && asked[a.Source] != nil {
				t.schedule(t.orderByID(a.orderID), a.Source, t.now)
			}
		}
		return nil
	})
}

// readAttempts adds the references of an order's attempts to its leads.
func (l *leadList) readAttempts(ctx context.Context, from reader, order *orderRow) error {
	q := selecting(`SELECT `+attemptColumns+` FROM attempts`).where("order_id = ?", order.id)
	latest, err := readAttempts(ctx, from, q, Page{Limit: attemptsAsked, Newest: true})
	for _, a := range latest.Items {
		if a.Outcome == statemachine.AttemptRejected {
			l.at(a.Source)
		} else if leads := l.at(a.Source, a.GatewayRef); a.lost(time.Now()) {
			leads.Unknown = append(leads.Unknown, a)
		}
	}
	return err
}
