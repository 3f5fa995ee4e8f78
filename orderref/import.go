package orderref

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sekali/sekali/db"
)

const (
	// MaxProblems is how many bad rows a report names.
	MaxProblems = 100
	// ImportSteps is where ImportOptions.Advance ends.
	ImportSteps = 100
	readSteps   = 25
	checkSteps  = 15
)

// ErrBadRows means that an import changed nothing, because of the rows that its report names.
var ErrBadRows = errors.New("nothing was imported")

// ImportOptions say how a list is imported.
type ImportOptions struct {
	ListOptions
	// Source is for rows that name none.
	Source string
	// History loads each order as far as it had come, and tells the shop nothing.
	History             bool
	DryRun, SkipBadRows bool
	// Advance, if set, is told how many of ImportSteps are done.
	Advance func(steps int)
}

// An ImportReport counts what an import did or, where it changed nothing, would do.
type ImportReport struct {
	Rows      int `json:"rows"`
	Created   int `json:"created"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	Bad       int `json:"bad"`
	// Problems are the first of the bad rows.
	Problems []Problem `json:"problems"`
	// OnlyRegistered counts rows that the file calls paid, and whose money was not loaded for want of History.
	OnlyRegistered int `json:"only_registered"`
	// Applied is true once the ledger may have changed.
	Applied bool `json:"applied"`
}

// A Problem is a bad row. Detail begins with its line.
type Problem struct {
	Line   int    `json:"line"`
	Ref    string `json:"order_ref,omitempty"`
	Detail string `json:"detail"`
}

func (r *ImportReport) refuse(line int, ref, detail string) {
	r.Bad++
	at, _ := slices.BinarySearchFunc(r.Problems, line, func(p Problem, line int) int { return cmp.Compare(p.Line, line) })
	if at < MaxProblems {
		r.Problems = slices.Insert(r.Problems[:min(len(r.Problems), MaxProblems-1)], at, Problem{line, fmt.Sprintf("%.255s", ref), detail})
	}
}

func (r *ImportReport) refuseOrder(line int, ref string, cause error) {
	r.refuse(line, ref, fmt.Sprintf("line %d, order %.60q: %v", line, ref, cause))
}

// An importer reads the file once, into a spool. What it then checks is what it loads, even if the file changes.
type importer struct {
	translator
	spool   *os.File
	chunks  int
	repeats []repeat
}

// Import registers the orders in a shop's CSV or XLSX file. It checks every row against the others and the ledger before
// it changes anything. An import that was cut short is finished by running it again.
func (d Desk) Import(ctx context.Context, path string, options ImportOptions) (report ImportReport, err error) {
	im := &importer{translator: translator{Desk: d, ImportOptions: options, sources: d.sourceNames(), now: time.Now()}}
	if _, err := im.sourceOf(&ListedOrder{}); err != nil {
		return report, fmt.Errorf("--source %.40q is not one of this merchant's sources, which are %q", options.Source, im.sources)
	}
	if im.spool, err = os.CreateTemp("", "sekali-import-*"); err != nil {
		return report, err
	}
	defer os.Remove(im.spool.Name())
	defer im.spool.Close()
	unread, err := im.read(ctx, path)
	if err != nil {
		return report, err
	}
	how := db.Import{
		Merchant: d.Merchant, Sources: map[string]*db.Source{}, History: options.History, DryRun: true,
		By: db.Actor{Origin: db.FromImport, Reason: "imported from " + filepath.Base(path)},
	}
	for _, name := range im.sources {
		how.Sources[name] = d.Config.Sources[name].Ledger
	}
	checked, err := im.pass(ctx, how, unread)
	switch {
	case err != nil:
		return report, err
	case checked.Bad > 0 && !options.SkipBadRows:
		return checked, ErrBadRows
	case options.DryRun:
		return checked, nil
	case checked.Created+checked.Updated == 0:
		checked.Applied = true
		return checked, nil
	}
	how.DryRun = false
	if report, err = im.pass(ctx, how, unread); err != nil {
		return report, fmt.Errorf("the import stopped after %d orders; run it again to finish: %w", report.Created+report.Updated, err)
	}
	if report.Bad > 0 && !options.SkipBadRows {
		err = errors.New("the ledger changed after the file was checked, and now contradicts some rows; the others were imported")
	}
	return report, err
}

func (im *importer) advance(steps int) {
	if im.Advance != nil {
		im.Advance(steps)
	}
}

// read spools the rows that can be loaded, and reports the others.
func (im *importer) read(ctx context.Context, path string) (report ImportReport, err error) {
	im.TermsOnly = !im.History
	im.Progress = func(done, total int64) { im.advance(int(done * readSteps / total)) }
	list, err := OpenList(path, im.ListOptions)
	if err != nil {
		return report, err
	}
	defer list.Close()
	im.hasStatus = list.HasStatus()
	seen := repeats{seed: maphash.MakeSeed(), orders: make([]mention, 0, list.file.Count)}
	encoder, chunk := gob.NewEncoder(im.spool), make([]db.ImportRow, 0, chunkRows)
	for o, err := range list.Orders() {
		if err == nil && len(chunk) == chunkRows {
			err, chunk = cmp.Or(ctx.Err(), encoder.Encode(chunk)), chunk[:0]
			im.chunks++
		}
		if err != nil {
			return report, err
		}
		report.Rows++
		switch row, err := im.row(&o); {
		case o.Problem != "":
			report.refuse(o.Line, o.Ref, o.Problem)
		case err != nil:
			report.refuseOrder(o.Line, o.Ref, err)
		case idle(&row):
			report.Unchanged++
		default:
			seen.add(&row)
			chunk = append(chunk, row)
			if o.WasPaid() && !im.History {
				report.OnlyRegistered++
			}
		}
	}
	im.chunks++
	im.repeats = seen.list()
	return report, encoder.Encode(chunk)
}

// pass takes the spooled rows to the ledger, and adds what became of them to a copy of the report.
func (im *importer) pass(ctx context.Context, how db.Import, report ImportReport) (ImportReport, error) {
	report.Problems, report.Applied = append([]Problem{}, report.Problems...), !how.DryRun
	from, span := readSteps, checkSteps
	if !how.DryRun {
		from, span = readSteps+checkSteps, ImportSteps-readSteps-checkSteps
	}
	if _, err := im.spool.Seek(0, io.SeekStart); err != nil {
		return report, err
	}
	decoder, repeats := gob.NewDecoder(bufio.NewReader(im.spool)), im.repeats
	turns := pace{rows: chunkRows}
	for done := range im.chunks {
		var rows []db.ImportRow
		if err := cmp.Or(ctx.Err(), decoder.Decode(&rows)); err != nil {
			return report, err
		}
		rows, repeats = report.dropRepeats(rows, repeats)
		for turn := range turns.split(rows) {
			results, err := im.Store.Import(how, turn)
			if err != nil {
				return report, err
			}
			for i, result := range results {
				report.count(&turn[i], result)
			}
		}
		im.advance(from + span*(done+1)/im.chunks)
	}
	return report, nil
}

// dropRepeats counts the rows that are among the repeats, and returns the rest of each.
func (r *ImportReport) dropRepeats(rows []db.ImportRow, repeats []repeat) ([]db.ImportRow, []repeat) {
	kept := rows[:0]
	for _, row := range rows {
		switch {
		case len(repeats) == 0 || int(repeats[0].line) != row.Line:
			kept = append(kept, row)
			continue
		case repeats[0].differs:
			r.refuseOrder(row.Line, row.Ref, repeats[0].problem())
		default:
			r.Unchanged++
		}
		repeats = repeats[1:]
	}
	return kept, repeats
}

func (r *ImportReport) count(row *db.ImportRow, result db.Imported) {
	switch {
	case result.Refusal != nil:
		r.refuseOrder(row.Line, row.Ref, result.Refusal)
	case result.Created:
		r.Created++
	case result.Updated:
		r.Updated++
	default:
		r.Unchanged++
	}
}
