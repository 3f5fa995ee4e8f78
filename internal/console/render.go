package console

import (
	"embed"
	"html/template"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/orderref/reconcile"
)

//go:embed pages assets
var files embed.FS

// templates holds each page within the layout, by name. Commands other than serve never parse them.
var templates = sync.OnceValue(func() map[string]*template.Template {
	layout := template.Must(template.New("layout.html").Funcs(template.FuncMap{
		"amount": writeDecimal, "sum": writeSum, "nonzero": nonzero, "number": number, "plural": plural, "words": words, "tone": tone,
		"figure": func(d reconcile.Decimal, currency money.Currency) string { return writeDecimal(string(d), &currency) },
		"link":   link, "orderLink": orderLink, "body": readable, "prose": prose, "inFormWords": inFormWords,
		"list": func(items ...string) []string { return items },
	}).ParseFS(files, "pages/layout.html"))
	pages := map[string]*template.Template{}
	names, _ := fs.Glob(files, "pages/*.html") // fails only for a bad pattern
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(layout.Clone()).ParseFS(files, name))
	}
	return pages
})

// A page is what a template is given.
type page struct {
	Name, Title string
	Session     *session
	Notice      *db.Action
	// Merchant is the chosen one. Merchants is empty unless there is a choice.
	Merchant  string
	Merchants []string
	Zone      *time.Location
	Data      any

	path  string
	query url.Values
}

func (v *visit) render(name, title string, data any) error {
	p := page{
		Name: name, Title: title, Session: v.session, Notice: v.notice(), Merchant: v.merchant, Zone: v.cfg.Zone, Data: data,
		path: v.http.Path(),
	}
	p.query, _ = url.ParseQuery(string(v.http.Request().URI().QueryString())) // it keeps what it can read
	if len(v.cfg.Merchants) > 1 {
		p.Merchants = v.cfg.MerchantNames()
	}
	v.http.Type("html", "utf-8").Response().ResetBody()
	return templates()[name].Execute(v.http, p)
}

func (v *visit) asset() error {
	content, err := files.ReadFile("assets/" + v.http.Params("name"))
	if err != nil {
		return db.ErrNotFound
	}
	v.http.Set("Cache-Control", "max-age=300")
	return v.http.Type(path.Ext(v.http.Params("name")), "utf-8").Send(content)
}

// With returns the page with other data, for a shared template.
func (p page) With(data any) page {
	p.Data = data
	return p
}

// CanAct reports whether to offer actions. The gate refuses them regardless.
func (p page) CanAct() bool { return p.Session != nil && !p.Session.ReadOnly }

// Query returns a parameter of the page's URL.
func (p page) Query(name string) string { return p.query.Get(name) }

// Here links to the start of this page, with some parameters changed.
func (p page) Here(pairs ...string) string {
	return link(p.path+"?"+p.query.Encode(), append([]string{"done", "", "after", ""}, pairs...)...)
}

// To links to another page, for the same merchant.
func (p page) To(target string, pairs ...string) string {
	if strings.HasPrefix(p.path, "/order") { // there the merchant is the order's, and no choice of the operator's
		return link(target, pairs...)
	}
	return link(target, append(pairs, "merchant", p.Merchant)...)
}

// Time writes a moment in the console's zone.
func (p page) Time(moment time.Time) string { return moment.In(p.Zone).Format("2 Jan 2006, 15:04:05") }

// Ago writes how long ago a moment was, roughly.
func (page) Ago(moment time.Time) string {
	switch age := time.Since(moment); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return plural(int(age/time.Minute), "minute") + " ago"
	case age < 48*time.Hour:
		return plural(int(age/time.Hour), "hour") + " ago"
	default:
		return plural(int(age/(24*time.Hour)), "day") + " ago"
	}
}

// link sets parameters of a URL from names and values in turn. An empty value removes its parameter.
func link(target string, pairs ...string) string {
	target, text, _ := strings.Cut(target, "?")
	query, _ := url.ParseQuery(text) // it keeps what it can read
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		if query.Set(pairs[0], pairs[1]); pairs[1] == "" {
			query.Del(pairs[0])
		}
	}
	return strings.TrimSuffix(target+"?"+query.Encode(), "?")
}

func orderLink(merchant, ref string) string { return link("/order", "merchant", merchant, "ref", ref) }
