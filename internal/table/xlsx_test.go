package table

import (
	"archive/zip"
	"fmt"
	"os"
	"strings"
	"testing"
)

// saveWorkbook writes one sheet, whose first row is a header, from the XML that follows that row and of its shared strings.
func saveWorkbook(t *testing.T, rows, shared string) string {
	t.Helper()
	var content strings.Builder
	archive := zip.NewWriter(&content)
	for name, text := range map[string]string{
		workbookLinks: `<Relationships><Relationship Id="a" Target="/xl/sheet.xml"/>` +
			`<Relationship Id="b" Type="x/sharedStrings" Target="strings.xml"/></Relationships>`,
		"xl/workbook.xml": `<workbook xmlns:r="r"><workbookPr date1904="1"/><sheets><sheet name="S" r:id="a"/></sheets></workbook>`,
		"xl/Strings.xml":  "<sst>" + shared + "</sst>",
		"xl/sheet.xml":    "<sheetData><row>" + inline("Ref") + inline("Amount") + inline("Time") + "</row>" + rows + "</sheetData>",
	} {
		part, err := archive.Create(name)
		must(t, err)
		_, err = part.Write([]byte(text))
		must(t, err)
	}
	must(t, archive.Close())
	return save(t, content.String())
}

func inline(text string) string { return `<c t="inlineStr"><is><t>` + text + `</t></is></c>` }

func sharedRow(number int) string {
	return fmt.Sprintf(`<row><c t="s"><v>%d</v></c><c><v>5</v></c></row>`, number)
}

func TestWorkbookXML(t *testing.T) {
	long := "<si><t>" + strings.Repeat("x", maxRowBytes*2/3) + "</t></si>"
	for name, c := range map[string]struct{ rows, shared, want string }{
		"rich text":        {sharedRow(1), `<si/><si><r><t>A </t></r> <r><t>&amp;1</t></r><rPh><t>guide</t></rPh></si>`, "A &1 5.00"},
		"coded characters": {sharedRow(0), `<si><t>A_x002D__x005F_x0041_</t></si>`, "A-_x0041_ 5.00"},
		"formula, 1904": {
			`<x:row><x:c t="str"><x:f>Z1</x:f><x:v>A</x:v></x:c><c><f>2+3</f><v>5</v></c><c><v>44592.5</v></c><c r="Z2"/></x:row>`,
			"", "A 5.00 2026-02-01 12:00:00",
		},
		"strings on disk":    {sharedRow(9) + sharedRow(8), strings.Repeat(long, 8) + "<si><t>A</t></si><si><t>B</t></si>", "B 5.00|A 5.00"},
		"missing string":     {sharedRow(1), "<si/>", `row 2: a cell names text "1"`},
		"cut off":            {sharedRow(0) + "<row><c>", "<si/>", "unexpected EOF"},
		"rows out of order":  {`<row r="1"/>`, "", "out of order"},
		"cells out of order": {`<row><c r="B2"><v>1</v></c><c r="A2"><v>1</v></c></row>`, "", "out of order"},
		"long row":           {"<row>" + strings.Repeat(`<c t="s"><v>0</v></c>`, 2) + "</row>", long, "limit of 1 MiB"},
		"long XML":           {"<row>" + strings.Repeat(" ", 2*maxRowXML) + "</row>", "", "limit of 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			path, temporary := saveWorkbook(t, c.rows, c.shared), t.TempDir()
			t.Setenv("TMPDIR", temporary)
			if got := describe(path, Options{}); !strings.Contains(got, c.want) {
				t.Errorf("got %.200s, want %s", got, c.want)
			}
			if left, _ := os.ReadDir(temporary); len(left) > 0 {
				t.Errorf("left %v", left)
			}
		})
	}
}
