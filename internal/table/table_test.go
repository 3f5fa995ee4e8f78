package table

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/sekali/sekali/money"
)

var orders = Layout{Name: "orders", Columns: []Column{
	{Key: "ref", Names: []string{"Ref", "Order ID"}, Required: true},
	{Key: "amount", Names: []string{"Amount"}, Type: AmountColumn, Required: true},
	{Key: "time", Names: []string{"Time"}, Type: TimeColumn},
}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// describe reads a file of orders into one string, or gives its first error.
func describe(path string, options Options) string {
	file, err := Open(path, options, orders)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	var rows []string
	for row, err := range file.Rows() {
		if err != nil {
			return err.Error()
		}
		if row.IsTotal() {
			continue
		}
		ref, damaged := row.ID("ref")
		if damaged {
			ref = "damaged"
		}
		amount, _, badAmount := row.Amount("amount", money.IDR)
		moment, badTime := row.Time("time", time.UTC)
		if err := cmp.Or(row.Check(), badAmount, badTime); err != nil {
			return err.Error()
		}
		text := ref + " " + amount.Format(money.IDR)
		if !moment.IsZero() {
			text += " " + moment.Format(time.DateTime)
		}
		rows = append(rows, text)
	}
	return strings.Join(rows, "|")
}

func TestSavedFormsReadAlike(t *testing.T) {
	const clean = "Ref,Amount\n007,150000\nB,1500000.50\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	must(t, err)
	for name, content := range map[string]string{
		"clean":      clean,
		"UTF-16":     wide,
		"CR":         strings.ReplaceAll(clean, "\n", "\r"),
		"Indonesian": "\ufeffsep=;\r\nLaporan, Mei\r\n;\r\n AMOUNT ;order_id\r\nRp 150.000,-;=\"007\"\r\n\r\n1.500.000,50;B",
		"joined":     "Ref,Amount\n'007,\"150,000\"\n\ufeffRef,Amount\n\"B\" , \"1,500,000.50\"\nGrand Total,1\n",
		"notes":      "Ref,Amount,Note\n007,150000,\"two\n\"\"lines\"\"\",\nB,1500000.5,\"Big\" 5\" box,\n",
	} {
		if got := describe(save(t, content), Options{}); got != "007 150000.00|B 1500000.50" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func zipped(t *testing.T, name string, claimedSize uint64) string {
	t.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: claimedSize})
	must(t, cmp.Or(err, archive.Close()))
	return out.String()
}

func TestOutcomes(t *testing.T) {
	const dated = "Ref,Amount,Time\nA,1,01/02/2026\n"
	for _, c := range []struct {
		content string
		options Options
		want    string
	}{
		{content: "", want: "it is empty"},
		{content: "Ref,Amount\n,\n", want: "no data rows"},
		{content: "Title\nRef;Sum\nA;1\n", want: `line 2: "Ref", "Sum"` + "\n" + `  Also needed for orders: "Amount"`},
		{content: "Ref,Amount,amount\nA,1,2\n", want: "both called"},
		{content: "7z\xbc\xaf\x27\x1c", want: "7z archive"},
		{content: "\x1f\x8b\x08", want: "gzip archive"},
		{content: "\xd0\xcf\x11\xe0", want: "old .xls"},
		{content: zipped(t, "a.csv", 0), want: "zip archive and not"},
		{content: zipped(t, workbookLinks, maxUnpackedBytes+1), want: "larger than the limit"},
		{content: "Ref,Amount\n" + strings.Repeat("x", maxRowBytes+1), want: "line 2 is longer"},
		{content: "Ref,Amount,Note\nA,1,\"open\nB,2,\"x\"\n", want: "line 2: a quote"},
		{content: "Ref,Amount\nA,1\nB,1,500\n", want: "line 3 has 3 cells"},
		{content: "Ref,Amount,Note\nA,150,\nB,1", want: "cut off"},
		{content: "Ref;Amount\n1,23E+17;1\n1.23E+17;1\n12e45;1\n", want: "damaged 1.00|damaged 1.00|12e45 1.00"},
		{content: "Ref;Amount\nA;150.000\nB;9.50\nC;9,50\n", want: `line 2, column "Amount": "150.000" could be`},
		{content: "Ref;Amount\nA;150.000\n", options: Options{NumberFormat: "point"}, want: "A 150.00"},
		{content: "Ref;Amount\nA;1.50\n", options: Options{NumberFormat: "comma"}, want: "does not follow"},
		{content: dated, want: `line 2, column "Time": "01/02/2026" could have the day or the month first: give --date-format`},
		{content: dated, options: Options{DateFormat: "MM/DD/YYYY"}, want: "2026-01-02"},
		{content: dated + "B,1,13/02/2026\n", want: "2026-02-01"},
		{content: dated + "B,1,02/13/2026\n", want: "2026-01-02"},
		{content: dated + "B,1,03/02/2026 13.05\n", want: "2026-02-01"},
		{content: dated + "B,1,02/13/2026\nC,1,13/02/2026\n", want: "--date-format"},
	} {
		if got := describe(save(t, c.content), c.options); !strings.Contains(got, c.want) {
			t.Errorf("%.60q: got %s, want %s", c.content, got, c.want)
		}
	}
}

func TestColumnsSpec(t *testing.T) {
	layout, err := orders.With("ref=No, long,amount=Sum")
	must(t, err)
	var last [2]int64
	file, err := Open(save(t, "Sum;No, long\n\n5;A\n"), Options{Progress: func(done, total int64) { last = [2]int64{done, total} }}, layout)
	must(t, err)
	defer file.Close()
	for row, err := range file.Rows() {
		must(t, err)
		if row.Line != 3 || row.Text("ref") != "A" {
			t.Errorf("line %d has %q", row.Line, row.Text("ref"))
		}
	}
	if file.Count != 1 || last[0] == 0 || last[0] != last[1] {
		t.Errorf("count %d, progress %v", file.Count, last)
	}
	if _, err := orders.With("price=Sum"); err == nil || !strings.Contains(err.Error(), "ref, amount, time") {
		t.Errorf("unknown key: %v", err)
	}
}

func TestWorkbookCellsKeepTheirType(t *testing.T) {
	book := excelize.NewFile()
	for cell, values := range map[string][]any{
		"A1": {"Orders"},
		"B3": {"Ref", "Amount", "Time"},
		"B4": {"1813702551707650", "150.125", time.Date(2026, 2, 1, 10, 11, 12, 0, time.UTC)},
		"B7": {1813702551707650, 0.30000000000000004},
		"B8": {123, -19.99},
	} {
		must(t, book.SetSheetRow("Sheet1", cell, &values))
	}
	path := filepath.Join(t.TempDir(), "book.xlsx")
	expect := func(options Options, want string) {
		t.Helper()
		must(t, book.SaveAs(path))
		if got := describe(path, options); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect(Options{}, "1813702551707650 150125.00 2026-02-01 10:11:12|damaged 0.30|123 -19.99")
	must(t, book.SetCellValue("Sheet1", "C8", 150.125))
	expect(Options{}, `line 8, column "Amount": 150.125 is finer`)
	second, err := book.NewSheet("June")
	must(t, cmp.Or(err, book.CopySheet(0, second), book.SetCellValue("June", "C8", 7)))
	expect(Options{}, "--sheet")
	expect(Options{Sheet: "june"}, "123 7.00")
}

func TestWrittenFilesReadBack(t *testing.T) {
	refs := []string{"000123", "123456789012345678", "=1+1", `="x"`, "+62", "-x", "@a", "'007", "'", "a,\"b\"\nc", "é"}
	for _, name := range []string{"out.csv", "out.xlsx"} {
		path := filepath.Join(t.TempDir(), name)
		w, err := Create(path)
		must(t, err)
		must(t, w.Sheet("Orders", "Ref", "Amount", "Time"))
		var want []string
		for i := range 2 * measuredRows {
			ref, amount := refs[i%len(refs)], money.Max-money.Amount(i)*4_999_999_999_999
			must(t, w.Row(Text(ref), Money(amount, money.IDR), Time(time.Unix(0, 0).In(time.FixedZone("", 3600)))))
			want = append(want, fmt.Sprint(ref, " ", amount.Format(money.IDR), " 1970-01-01 00:00:00"))
		}
		if w.IsWorkbook() {
			must(t, cmp.Or(w.Sheet("Summary", "Rows"), w.Row(Count(len(want)))))
		}
		must(t, w.Commit())
		w.Close()
		if got := describe(path, Options{}); got != strings.Join(want, "|") {
			t.Errorf("%s: %.600s", name, got)
		}
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	var out strings.Builder
	w := NewCSV(&out)
	must(t, cmp.Or(w.Row(Text("=A1"), Text("\t@x"), Money(-100, money.IDR)), w.Commit()))
	if out.String() != "'=A1,'\t@x,-1.00\n" {
		t.Errorf("%q", out.String())
	}
}

func TestFullSheetLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(filepath.Join(dir, "out.xlsx"))
	must(t, err)
	must(t, w.Sheet("Orders", "Ref"))
	for range excelize.TotalRows - 1 {
		must(t, w.Row())
	}
	if err := w.Row(Text("A")); err == nil || !strings.Contains(fmt.Sprint(w.Commit()), "write .csv") {
		t.Errorf("one row too many: %v", err)
	}
	w.Close()
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestCSVEscapesOnlyWhatASpreadsheetWouldDamage(t *testing.T) {
	var out bytes.Buffer
	w := NewCSV(&out)
	for _, text := range strings.Fields("000123 1234567890123456 1E5 1.50 3/4 1001 2026-0001 INV-007") {
		must(t, w.Row(Text(text)))
	}
	must(t, w.Commit())
	const want = "'000123 '1234567890123456 '1E5 '1.50 '3/4 1001 2026-0001 INV-007"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzCSV(f *testing.F) {
	f.Add("Title\r\n\"Ref\";Amount;Time\n=\"007\";1.500,00;31/01/2026\n\"a\nb\";'5;\nTotal;1\n")
	f.Add("ref,amount\nA,1\n1.2E+17,2,3\n\"open")
	f.Fuzz(func(t *testing.T, content string) {
		rows := csvSource(strings.NewReader(content), int64(len(content)), ',')
		line := 0
		for rec, err := range rows {
			if err != nil {
				break
			}
			if rec.line <= line || len(rec.cells) == 0 {
				t.Fatalf("after line %d came line %d with %d cells", line, rec.line, len(rec.cells))
			}
			line = rec.line
		}
		path := save(t, content)
		if first, again := describe(path, Options{}), describe(path, Options{}); first != again {
			t.Fatalf("read as %q, then as %q", first, again)
		}
	})
}
