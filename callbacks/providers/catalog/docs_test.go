package catalog_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/catalog"
	"github.com/sekali/sekali/internal/testenv"
)

func TestTheSupportTableIsTrue(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "providers.md"))
	if err != nil {
		t.Fatal(err)
	}
	var got, want []string
	for line := range strings.Lines(string(page)) {
		if row, isRow := strings.CutPrefix(strings.ReplaceAll(line, "`", ""), "| ["); isRow {
			name, _, _ := strings.Cut(row, "]")
			got = append(got, name+" "+strings.Join(strings.Split(strings.TrimRight(row, " |\n"), " | ")[3:], " "))
		}
	}
	word := map[bool]string{true: "yes", false: "no"}
	for _, kind := range catalog.Kinds {
		looks := false
		for name := range subjects {
			if s := named(name); s.kind == kind.Name {
				_, isLooker := s.open(t, s.secrets[0]).(providers.Looker)
				looks = looks || isLooker
			}
		}
		keys := slices.DeleteFunc(slices.Clone(kind.Keys), func(key string) bool { return key == "api_url" })
		want = append(want, strings.Join([]string{kind.Name, word[looks], word[kind.UnsignedStatus], strings.Join(keys, ", ")}, " "))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the table says\n%s\nand the code\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
