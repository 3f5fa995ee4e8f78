package db

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// columnRowsAtOnce bounds the size of one message, since a callback's body can be a megabyte.
const columnRowsAtOnce = 256

// sendColumns inserts rows as one array for each column, so that one statement and one plan serve any number of them.
// It returns the values that it has left for another call.
func (t *tx) sendColumns(tb *table, values []any) (rest []any) {
	width := len(tb.columns)
	count := min(len(values)/width, columnRowsAtOnce)
	args, cells := make([]any, width), make(pgtype.FlatArray[any], width*count)
	for column := range width {
		array := cells[column*count:][:count]
		for row := range array {
			array[row] = values[row*width+column]
		}
		args[column] = array
	}
	t.send(t.generate(shape{tb.name + tb.onConflict, 0}, tb.insertColumns), args...)
	return values[count*width:]
}

func (tb *table) insertColumns() string {
	arrays := make([]string, len(tb.columns))
	for i, column := range tb.columns {
		// The second operand is never used. It gives the parameter the type of the column.
		arrays[i] = fmt.Sprintf("unnest(COALESCE(?, ARRAY[(NULL::%s).%s]))", tb.name, column)
	}
	return "INSERT INTO " + tb.name + " (" + strings.Join(tb.columns, ", ") + ") SELECT " + strings.Join(arrays, ", ") + tb.onConflict
}
