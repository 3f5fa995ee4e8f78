// Package testenv finds what some tests need from outside the repository. Where it is absent they skip, except in CI.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Lack skips the test for want of something, or fails it in CI, where nothing may be lacking.
func Lack(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("needs %s", what)
}

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return dir
		}
	}
	t.Fatalf("no go.mod above the test's folder: %v", err)
	return ""
}

// SamplePath returns the path of one of the providers' published samples, such as "midtrans/vectors.json".
// They are other people's data, so they lie outside the repository.
func SamplePath(t testing.TB, name string) string {
	t.Helper()
	dir := filepath.Join(Root(t), "..", "shared", "samples")
	if _, err := os.Stat(dir); err != nil {
		Lack(t, "the providers' published samples in ../shared/samples")
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}

// Sample returns the contents of a published sample.
func Sample(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(SamplePath(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}
