package cli

import (
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"text/template"

	"github.com/spf13/cobra"
)

//go:embed sekali.toml.tmpl
var startingConfig string

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init", Short: "Write a starting configuration, with sandbox sources and new tokens", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := writeStartingConfig(a.configPath); err != nil {
				return err
			}
			return a.say(map[string]string{"config": a.configPath},
				"Wrote %s. Put your providers' keys in it, then run `sekali check` and `sekali serve`.", printable(a.configPath))
		},
	}
}

func writeStartingConfig(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is already there, and is left as it is", path)
	}
	if err != nil {
		return err
	}
	tokens := template.FuncMap{
		"token": func() string { return rand.Text() + rand.Text() },
		"key":   func() string { return base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())) },
	}
	return errors.Join(template.Must(template.New("").Funcs(tokens).Parse(startingConfig)).Execute(file, nil), file.Close())
}
