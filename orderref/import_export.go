package orderref

import (
	"cmp"
	"context"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/money"
)

// Export writes the orders that a filter picks, oldest first, in columns that Import reads. Times are in the zone.
// Advance is told of each page. The caller commits the file.
func Export(
	ctx context.Context, store *db.Store, filter db.OrderFilter, zone *time.Location, out *table.Writer, advance func(rows int),
) (rows int, err error) {
	err = out.Sheet("Orders", keyRef, keyStatus, keyCurrency, keyAmount, keyPaid, keyRefunded, keyChargedBack,
		keySource, keyPaymentID, "paid_at", keyCreated, keyExpires)
	for list := (db.List[db.ExportRow]{More: true}); list.More && err == nil; {
		list, err = store.ExportOrders(ctx, filter, db.Page{After: list.Next, Limit: db.MaxLimit})
		for i := 0; err == nil && i < len(list.Items); i++ {
			err = out.Row(exportCells(&list.Items[i], zone)...)
		}
		rows += len(list.Items)
		advance(rows)
	}
	return rows, err
}

func exportCells(o *db.ExportRow, zone *time.Location) []table.Cell {
	sum := func(amount money.Amount) table.Cell { return table.Money(amount, o.Currency) }
	var amount table.Cell
	if o.Registered && !o.Open {
		amount = sum(o.Amount)
	}
	return []table.Cell{
		table.Text(o.Ref), table.Text(string(o.Status())), table.Text(string(o.Currency)),
		amount, sum(o.Totals.Paid), sum(o.Totals.Refunded), sum(o.Totals.ChargedBack),
		table.Text(cmp.Or(o.PaidThrough, o.Source)), table.Text(o.PaymentID),
		table.Time(o.PaidAt.In(zone)), table.Time(o.CreatedAt.In(zone)), table.Time(o.ExpiresAt.In(zone)),
	}
}
