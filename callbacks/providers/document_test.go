package providers

import (
	"slices"
	"strings"
	"testing"

	"github.com/sekali/sekali/money"
)

func nested(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
}

func wide(values int) string { return `{"a":[` + strings.Repeat("{},", values) + "{}]}" }

func TestBrokenTextIsNamed(t *testing.T) {
	for body, want := range map[string]string{
		``:                        "not a JSON object",
		`[{"a":1}]`:               "not a JSON object",
		`junk{"a":1}`:             "not a JSON object",
		`{"a":1`:                  "not valid JSON",
		`{"a":1}{"a":2}`:          "not valid JSON",
		"{\"a\":\"\xff\"}":        "not valid JSON",
		`{"a":1,"b":2,"a":1}`:     `"a" is given more than once`,
		`{"a":1,"\u0061":2}`:      `"a" is given more than once`,
		`{"a":[[{"b":1,"b":2}]]}`: `"b" is given more than once`,
		nested(MaxDepth + 1):      "nests more than",
		nested(400_000):           "nests more than",
		wide(MaxValues):           "more than 20000 values",
	} {
		if err := ParseJSON([]byte(body)).Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", body, err, want)
		}
	}
}

func TestSoundTextPasses(t *testing.T) {
	for _, body := range []string{
		"{}", " \r\n{ \"a\" : 1 }\n", `{"a":{"a":1},"b":[{"a":1},{"a":1}]}`, `{"a":1,"A":2}`, nested(MaxDepth), wide(5000),
		`{"a":"\\","b":"\"` + strings.Repeat("[,", MaxValues) + `"}`,
	} {
		if err := ParseJSON([]byte(body)).Err(); err != nil {
			t.Errorf("%.40q gave %v", body, err)
		}
	}
}

func TestAnOversizedListIsNotExpanded(t *testing.T) {
	if list := ParseJSON([]byte(wide(300_000))).List("a"); len(list) > MaxValues {
		t.Errorf("it became %d documents", len(list))
	}
}

func TestFieldsOutliveBrokenText(t *testing.T) {
	document := ParseJSON([]byte(`{"a":1,"a":2,"deep":` + nested(1000) + `,"id":"x"}`))
	if document.Detail("id") != "x" || !document.Repeats("a") || document.Repeats("id") || document.Repeats("absent") {
		t.Errorf("id is %q; a repeats: %v", document.Detail("id"), document.Repeats("a"))
	}
}

const sample = `{"id":"a\/b","big":12345678901234567.890,"none":null,"empty":"","flag":true,"dotted.key":"d",
	"currency":"usd","price":19.99,"cents":"1999","at":"2027-01-02 00:30:00","text":"[7]",
	"inner":{"id":"i","dotted.key":"e"},"list":[{"id":"one"},{"id":"two","price":"x"}],"numbers":[1]}`

func TestFieldsAreReadAsWritten(t *testing.T) {
	document := ParseJSON([]byte(sample))
	for path, want := range map[string]string{
		"id": "a/b", "big": "12345678901234567.890", `dotted\.key`: "d", `inner.dotted\.key`: "e", "list.1.id": "two",
		"ID": "", "none": "", "none.id": "", "list.2.id": "", "text.0": "",
	} {
		if got := document.Text(path); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	currency := document.Currency("currency", money.IDR)
	for what, holds := range map[string]bool{
		"fallback path":     document.Need("none", "empty", "inner.id") == "i",
		"detail":            document.Detail("inner", "id") == "a/b",
		"null is absent":    !document.Has("none") && document.Has("empty"),
		"distinct ids":      slices.Equal(document.IDs("id", "empty", "inner.id", "id"), []string{"a/b", "i"}),
		"currency":          currency == "USD" && document.Currency("absent", money.IDR) == money.IDR,
		"amounts":           document.Amount("price", currency) == 1999 && document.MinorAmount("cents", 2, currency) == 1999,
		"absent amount":     document.Amount("none", currency) == 0,
		"first usable time": document.Time(Jakarta, "id", "at").Hour() == 17,
		"objects":           document.Object("inner").Text("id") == "i" && !document.Object("none").Has("id"),
		"lists":             len(document.List("list")) == 2 && document.List("none") == nil,
	} {
		if !holds {
			t.Errorf("wrong: %s", what)
		}
	}
	if err := document.Err(); err != nil {
		t.Error(err)
	}
}

func TestTheFirstBadFieldIsNamed(t *testing.T) {
	for want, read := range map[string]func(*Document){
		"empty is missing":           func(d *Document) { d.Need("empty", "none") },
		"inner.ref is missing":       func(d *Document) { d.Object("inner").Need("ref") },
		"flag: it is neither":        func(d *Document) { d.Text("flag") },
		"inner: it is neither":       func(d *Document) { d.Text("inner", "id") },
		"id: it is not an object":    func(d *Document) { d.Object("id") },
		"inner: it is not a list":    func(d *Document) { d.List("inner") },
		"numbers.0: it is not an":    func(d *Document) { d.List("numbers") },
		`id: "a/b" is not an ISO`:    func(d *Document) { d.Currency("id", money.IDR) },
		"price: 19.99 is finer":      func(d *Document) { d.Amount("price", "JPY") },
		`list.1.price: "x" is not a`: func(d *Document) { d.List("list")[1].Amount("price", money.IDR) },
	} {
		document := ParseJSON([]byte(sample))
		read(document)
		document.Need("later")
		if err := document.Err(); !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}
