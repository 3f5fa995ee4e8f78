package db

import (
	"context"
	"database/sql"
	"net/http"
	"time"

	"github.com/sekali/sekali/internal/view"
)

// A Callback is a stored request, or a stored answer of a status API.
type Callback struct {
	ID         int64     `json:"id,string"`
	Source     string    `json:"source"`
	Origin     Origin    `json:"origin"`
	Outcome    Outcome   `json:"outcome"`
	OrderRef   *string   `json:"order_ref"`
	Detail     string    `json:"detail,omitempty"`
	ReceivedAt time.Time `json:"received_at"`
	// Repeats counts the duplicates that followed it.
	Repeats int         `json:"repeats"`
	Service string      `json:"service,omitempty"`
	Header  http.Header `json:"-"`
	Body    string      `json:"body"`
	// Pruned is true where retention has removed the body.
	Pruned bool `json:"pruned,omitempty"`
}

var callbackColumns = `id, source, origin, outcome, order_ref, detail, received_at, ` + repeatsOf("id") + `,
	service, header, body, body IS NULL`

// unbooked is the condition of the two partial indexes on callbacks, which a query must repeat to use them.
const unbooked = `outcome <> 'applied' AND outcome <> 'stale'`

func scanCallback(rows *sql.Rows) (c Callback, id int64, err error) {
	err = rows.Scan(&c.ID, &c.Source, &c.Origin, &c.Outcome, &c.OrderRef, nullable(&c.Detail), timeColumn(&c.ReceivedAt),
		&c.Repeats, nullable(&c.Service), jsonColumn(&c.Header), nullable(&c.Body), &c.Pruned)
	c.ReceivedAt = view.Time(c.ReceivedAt)
	return c, c.ID, err
}

// A CallbackFilter picks stored callbacks. An empty field picks all.
type CallbackFilter struct {
	ID      int64
	Source  string
	Outcome Outcome
}

// Callbacks lists stored callbacks. Rejected ones are listed only when asked for, by outcome or by id.
func (s *Store) Callbacks(ctx context.Context, filter CallbackFilter, page Page) (List[Callback], error) {
	if filter.Outcome == Rejected {
		return s.rejectedCallbacks(ctx, filter, page)
	}
	q := selecting(`SELECT ` + callbackColumns + ` FROM callbacks`)
	q.equal("source", filter.Source).equal("outcome", string(filter.Outcome))
	if filter.ID != 0 {
		q.where("id = ?", filter.ID)
	}
	if filter.Outcome != "" && filter.Outcome != Applied && filter.Outcome != Stale {
		q.where(unbooked)
	}
	list, err := readPage(ctx, s.reads, q, "id", page, scanCallback)
	if err == nil && len(list.Items) == 0 && filter.ID != 0 && filter.Outcome == "" {
		return s.rejectedCallbacks(ctx, filter, page)
	}
	return list, err
}
