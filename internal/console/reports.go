package console

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/orderref/reconcile"
)

type reportsPage struct {
	Runs    db.List[reconcile.Summary]
	Sources []string
	MaxMB   int
	Problem string
	// Typed holds the fields of a form that was refused.
	Typed map[string]string
}

func (v *visit) reports() error { return v.showReports("", nil) }

func (v *visit) showReports(problem string, typed map[string]string) (err error) {
	p := reportsPage{Sources: v.sourceNames(), MaxMB: maxUploadMB, Problem: problem, Typed: typed}
	if p.Runs, err = reconcile.Runs(v.ctx, v.store, v.merchants(), v.page()); err != nil {
		return err
	}
	return v.render("reports", "Reports", p)
}

type runPage struct {
	*reconcile.Run
	Shown      db.List[reconcile.Finding]
	TotalNames []string
}

func (v *visit) namedRun() (*reconcile.Run, error) {
	id, err := parseID(v.http.Params("id"))
	if err != nil {
		return nil, err
	}
	return reconcile.RecordedRun(v.ctx, v.store, v.merchants(), id)
}

func (v *visit) run() error {
	run, err := v.namedRun()
	if err != nil {
		return err
	}
	defer run.Close()
	findings := run.Kept
	if kind := reconcile.FindingKind(v.http.Query("kind")); kind != "" {
		findings = slices.DeleteFunc(slices.Clone(findings), func(f reconcile.Finding) bool { return f.Kind != kind })
	}
	count := int64(len(findings))
	first := min(max(v.page().After, 0), count)
	next := min(first+pageLength, count)
	shown := db.List[reconcile.Finding]{Items: findings[first:next], Next: next, More: next < count}
	return v.render("run", "Report for "+run.Source, runPage{run, shown, reconcile.TotalNames})
}

func (v *visit) workbook() error {
	run, err := v.namedRun()
	if err != nil {
		return err
	}
	defer run.Close()
	name := fmt.Sprintf("reconciliation-%s-%s.xlsx", run.Source, run.StartedAt.In(v.cfg.Zone).Format("2006-01-02-1504"))
	content, err := workbookOf(run)
	if err != nil {
		return err
	}
	v.http.Attachment(name)
	return v.http.Send(content)
}

func workbookOf(run *reconcile.Run) ([]byte, error) {
	folder, err := os.MkdirTemp("", "sekali-workbook-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "run.xlsx")
	writer, err := table.Create(path)
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	if err := run.Write(writer); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
