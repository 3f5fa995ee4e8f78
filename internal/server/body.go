package server

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gofiber/fiber/v2"
)

// members says where each member of a request's JSON object goes.
type members map[string]any

// A decimal takes an amount from a string or a number, digit for digit.
type decimal struct{ text *string }

func (d *decimal) UnmarshalJSON(raw []byte) error {
	if raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9' {
		*d.text = string(raw)
		return nil
	}
	return json.Unmarshal(raw, d.text)
}

// A removable takes a text that null removes. It stays nil where the member is absent.
type removable struct{ text **string }

func (r *removable) UnmarshalJSON(raw []byte) error {
	*r.text = new(string)
	return json.Unmarshal(raw, *r.text)
}

// readBody reads a JSON object. Unlike a decoder into a struct, it refuses a member that is unknown, spelt in another
// case or given twice. No body is an empty object.
func readBody(c *fiber.Ctx, targets members) error {
	body := bytes.TrimSpace(c.BodyRaw())
	if len(body) == 0 {
		return nil
	}
	if body[0] != '{' || !json.Valid(body) || !utf8.Valid(body) {
		return refuse(http.StatusBadRequest, "The body must be one JSON object, in UTF-8.")
	}
	decoder, seen := json.NewDecoder(bytes.NewReader(body)), map[string]bool{}
	for _, _ = decoder.Token(); decoder.More(); { // valid JSON has no bad token
		token, _ := decoder.Token()
		name, _ := token.(string)
		target, known := targets[name]
		switch {
		case !known:
			return badField(name[:min(len(name), 100)], "is not known here. This call takes %s.",
				strings.Join(slices.Sorted(maps.Keys(targets)), ", "))
		case seen[name]:
			return badField(name, "is given twice.")
		case decoder.Decode(target) != nil:
			return badField(name, "must be %s.", kindOf(target))
		}
		seen[name] = true
	}
	return nil
}

func kindOf(target any) string {
	switch target.(type) {
	case *bool:
		return "true or false"
	case *decimal:
		return `a decimal string, such as "150000.00"`
	}
	return "a string"
}
