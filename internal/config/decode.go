package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A reader fills a Config from parsed TOML. The library's own decoder would stop at the first value of a wrong type.
type reader struct {
	folder   string
	need     Need
	problems Problems
	// given lists the keys that the file sets.
	given   []string
	secrets []string
}

// fail records a problem. The first for a key is the cause of any others.
func (r *reader) fail(key, format string, args ...any) {
	if _, failed := r.problems[key]; !failed {
		r.problems[key] = fmt.Sprintf(format, args...)
	}
}

func (r *reader) decode(tree map[string]any, config *Config) {
	r.decodeTable("", tree, reflect.ValueOf(config).Elem())
	config.Secrets = r.secrets
}

// fieldsOf returns a struct's fields by their keys, those of embedded structs included.
func fieldsOf(structure reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(structure) {
		if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); key != "" && key != "-" {
			fields[key] = field
		}
	}
	return fields
}

func (r *reader) decodeTable(prefix string, table map[string]any, target reflect.Value) {
	fields := fieldsOf(target.Type())
	for name, value := range table {
		field, known := fields[name]
		if !known {
			r.fail(prefix+name, "is not a known key; those here are %s", strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
			continue
		}
		r.given = append(r.given, prefix+name)
		r.decodeValue(prefix+name, value, target.FieldByIndex(field.Index), field.Tag.Get("secret") != "")
	}
}

func (r *reader) decodeValue(key string, value any, target reflect.Value, secret bool) {
	table, isTable := value.(map[string]any)
	list, isList := value.([]any)
	text, isText := value.(string)
	switch kind := target.Kind(); {
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		r.decodeValue(key, value, target.Elem(), secret)
	case target.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(text)
		if err != nil || duration <= 0 {
			r.fail(key, `must be a length of time above zero, such as "30s", "5m" or "24h"`)
		}
		target.SetInt(int64(duration))
	case kind == reflect.Struct && isTable:
		r.decodeTable(key+".", table, target)
	case kind == reflect.Map && isTable:
		target.Set(reflect.MakeMap(target.Type()))
		for name, value := range table {
			element := reflect.New(target.Type().Elem()).Elem()
			r.decodeValue(key+"."+name, value, element, secret)
			target.SetMapIndex(reflect.ValueOf(name).Convert(target.Type().Key()), element)
		}
	case kind == reflect.Slice && isList:
		target.Set(reflect.MakeSlice(target.Type(), len(list), len(list)))
		for i, value := range list {
			r.decodeValue(key, value, target.Index(i), secret)
		}
	case kind == reflect.String && isText:
		if secret && r.need == WithSecrets {
			text = r.resolve(key, text)
			r.secrets = append(r.secrets, text)
		}
		target.SetString(text)
	case kind == reflect.Bool && reflect.TypeOf(value).Kind() == reflect.Bool,
		target.CanInt() && reflect.ValueOf(value).CanInt():
		target.Set(reflect.ValueOf(value).Convert(target.Type()))
	default:
		r.fail(key, "must be %s", describe(target))
	}
}

func describe(target reflect.Value) string {
	switch {
	case target.Kind() == reflect.String:
		return "text in quotes"
	case target.Kind() == reflect.Bool:
		return "true or false"
	case target.Kind() == reflect.Slice:
		return `a list, such as ["a", "b"]`
	case target.CanInt():
		return "a whole number"
	}
	return "a table"
}

// resolve returns the secret that env:NAME or file:PATH stands for, or the text itself.
func (r *reader) resolve(key, text string) string {
	problem := "holds an empty secret"
	if name, found := strings.CutPrefix(text, "env:"); found {
		text, problem = os.Getenv(name), fmt.Sprintf("the environment variable %s is not set, or is empty", name)
	} else if path, found := strings.CutPrefix(text, "file:"); found {
		content, err := os.ReadFile(r.path(path))
		if err != nil {
			r.fail(key, "%v", err)
		}
		text, problem = string(content), fmt.Sprintf("the file %s is empty", path)
	}
	if text = strings.TrimSpace(text); text == "" {
		r.fail(key, "%s", problem)
	}
	return text
}

func (r *reader) path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.folder, path)
}
