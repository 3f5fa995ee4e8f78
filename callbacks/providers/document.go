package providers

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/sekali/sekali/money"
)

// Limits on a body, which is parsed before it is known to be authentic.
const (
	MaxDepth  = 32
	MaxValues = 20_000 // a parsed value takes some fifty times the room of the shortest text for one
)

// A Document reads the fields of a JSON object strictly. The first thing that is wrong, in the text or in a field that
// was read, is kept for Err, so a translation reads all it needs and checks once. Null counts as absent.
// Paths are keys and array indexes joined by dots; a backslash escapes a dot in a key.
type Document struct {
	members []member
	prefix  string
	err     *error
}

type member struct {
	key   string
	value gjson.Result
}

// ParseJSON parses a JSON object. Where Err reports broken text, the fields that could be told apart are still there.
func ParseJSON(body []byte) *Document {
	document := &Document{err: new(error)}
	root := gjson.ParseBytes(body)
	if !root.IsObject() {
		document.Fail("the body is not a JSON object")
		return document
	}
	document.members = membersOf(root)
	// The limits go first: gjson.Valid recurses without one.
	switch depth, values := measure(body); {
	case depth > MaxDepth:
		document.Fail("the body nests more than %d deep", MaxDepth)
	case values > MaxValues:
		document.Fail("the body holds more than %d values", MaxValues)
	case !gjson.ValidBytes(body) || !utf8.Valid(body):
		document.Fail("the body is not valid JSON")
	default:
		document.refuseRepeats(document.members, true)
	}
	return document
}

func membersOf(container gjson.Result) []member {
	members := make([]member, 0, min(len(container.Raw)/24, 24))
	container.ForEach(func(key, value gjson.Result) bool {
		members = append(members, member{key.Str, value})
		return len(members) < MaxValues
	})
	return members
}

// measure returns how deeply a body nests and, to within its empty objects and lists, how many values it holds.
func measure(body []byte) (deepest, values int) {
	depth, inString := 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			inString = !inString
		case inString:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			depth++
			deepest, values = max(deepest, depth), values+1
		case c == '}' || c == ']':
			depth--
		case c == ',':
			values++
		}
	}
	return deepest, values
}

// refuseRepeats fails on a key given twice, which two readers of one body could read differently.
func (d *Document) refuseRepeats(members []member, isObject bool) {
	keys := make([]string, 0, 32)
	for _, m := range members {
		if isObject {
			keys = append(keys, m.key)
		}
		if m.value.Type == gjson.JSON {
			d.refuseRepeats(membersOf(m.value), m.value.IsObject())
		}
	}
	slices.Sort(keys)
	for i := 1; i < len(keys); i++ {
		if keys[i] == keys[i-1] {
			d.Fail("the key %.40q is given more than once", keys[i])
		}
	}
}

// Err returns the first thing found wrong.
func (d *Document) Err() error { return *d.err }

// Fail records what is wrong, unless something already is.
func (d *Document) Fail(format string, args ...any) {
	if *d.err == nil {
		*d.err = fmt.Errorf(format, args...)
	}
}

func (d *Document) failAt(path string, err error) { d.Fail("%s%s: %w", d.prefix, path, err) }

// Get returns the value at a path, unchecked.
func (d *Document) Get(path string) gjson.Result {
	key, rest, nested := cutPath(path)
	for i := range d.members {
		if d.members[i].key != key {
			continue
		}
		switch value := d.members[i].value; {
		case !nested:
			return value
		case value.Type == gjson.JSON: // gjson would also search the inside of a string
			return value.Get(rest)
		}
		break
	}
	return gjson.Result{}
}

func cutPath(path string) (key, rest string, nested bool) {
	key, rest, nested = strings.Cut(path, ".")
	for nested && strings.HasSuffix(key, `\`) {
		var more string
		more, rest, nested = strings.Cut(rest, ".")
		key = key[:len(key)-1] + "." + more
	}
	return key, rest, nested
}

// Repeats reports whether a top-level key is given more than once.
func (d *Document) Repeats(key string) bool {
	is := func(m member) bool { return m.key == key }
	first := slices.IndexFunc(d.members, is)
	return first >= 0 && slices.ContainsFunc(d.members[first+1:], is)
}

// Has reports whether there is a value other than null at the path.
func (d *Document) Has(path string) bool { return d.Get(path).Type != gjson.Null }

// Scalar returns a string, or a number or boolean as it was written. Anything else is "" and, unless absent, not ok.
func Scalar(value gjson.Result) (text string, ok bool) {
	switch value.Type {
	case gjson.String:
		return value.Str, true
	case gjson.Null:
		return "", true
	case gjson.JSON:
		return "", false
	default:
		return value.Raw, true
	}
}

// Text returns the first string or number that is not empty at any of the paths.
func (d *Document) Text(paths ...string) string {
	for _, path := range paths {
		value := d.Get(path)
		text, ok := Scalar(value)
		if !ok || value.IsBool() {
			d.failAt(path, errors.New("it is neither text nor a number"))
			return ""
		}
		if text != "" {
			return text
		}
	}
	return ""
}

// Need is Text for a field that must be there.
func (d *Document) Need(paths ...string) string {
	text := d.Text(paths...)
	if text == "" {
		d.Fail("%s%s is missing", d.prefix, paths[0])
	}
	return text
}

// Detail is Text for a field that only describes a payment: one of an unexpected type is left out, and fails nothing.
func (d *Document) Detail(paths ...string) string {
	for _, path := range paths {
		if text, _ := Scalar(d.Get(path)); text != "" {
			return text
		}
	}
	return ""
}

// IDs returns the distinct texts that are not empty at the paths, in order.
func (d *Document) IDs(paths ...string) (ids []string) {
	for _, path := range paths {
		if id := d.Text(path); id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Currency returns the currency at a path or, where there is none, the fallback.
func (d *Document) Currency(path string, fallback money.Currency) money.Currency {
	code := d.Text(path)
	if code == "" {
		return fallback
	}
	currency, err := money.ParseCurrency(code)
	if err != nil {
		d.failAt(path, err)
	}
	return currency
}

// Amount returns the amount in major units at a path, or 0 where there is none.
func (d *Document) Amount(path string, currency money.Currency) money.Amount {
	return d.MinorAmount(path, 0, currency)
}

// MinorAmount is Amount for a provider that counts in units of 10^-exponent.
func (d *Document) MinorAmount(path string, exponent int, currency money.Currency) money.Amount {
	text := d.Text(path)
	if text == "" {
		return 0
	}
	amount, err := money.ParseMinor(text, exponent, currency)
	if err != nil {
		d.failAt(path, err)
	}
	return amount
}

// Time returns the first time that can be read at any of the paths, or the zero time: a payment is not refused for its
// date. One with no offset is read in the zone.
func (d *Document) Time(zone *time.Location, paths ...string) time.Time {
	for _, path := range paths {
		if moment := ParseTime(d.Detail(path), zone); !moment.IsZero() {
			return moment
		}
	}
	return time.Time{}
}

// Object returns the object at a path, which shares Err with this document. It is empty where there is none.
func (d *Document) Object(path string) *Document {
	return d.child(path, d.Get(path))
}

// List returns the objects in the array at a path.
func (d *Document) List(path string) (list []*Document) {
	value := d.Get(path)
	if !value.IsArray() {
		if value.Type != gjson.Null {
			d.failAt(path, errors.New("it is not a list"))
		}
		return nil
	}
	for i, element := range membersOf(value) {
		list = append(list, d.child(fmt.Sprintf("%s.%d", path, i), element.value))
	}
	return list
}

func (d *Document) child(path string, value gjson.Result) *Document {
	child := &Document{prefix: d.prefix + path + ".", err: d.err}
	if value.IsObject() {
		child.members = membersOf(value)
	} else if value.Type != gjson.Null {
		d.failAt(path, errors.New("it is not an object"))
	}
	return child
}
