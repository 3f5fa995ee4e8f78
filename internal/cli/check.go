package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

type checkedSource struct {
	Name        string   `json:"name"`
	Provider    string   `json:"provider"`
	Environment string   `json:"environment"`
	Confirm     bool     `json:"confirm"`
	URLs        []string `json:"urls"`
	// NoLookups says why the provider cannot be asked about payments.
	NoLookups string `json:"no_lookups,omitempty"`
}

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Check the configuration and the database, and print each URL to register", Args: cobra.NoArgs,
		RunE: a.opening(db.Open, config.WithSecrets, func(ctx context.Context, l ledger, _ []string) error {
			if err := l.Ready(); err != nil {
				return err
			}
			if warning := l.Warning(ctx); warning != "" {
				fmt.Fprintf(a.stderr, "Warning: %s.\n", warning)
			}
			sources := []checkedSource{}
			for _, name := range l.config.SourceNames() {
				source := l.config.Sources[name]
				checked := checkedSource{name, source.ProviderName, source.Environment, source.Confirms(), l.config.URLs(source), ""}
				if _, err := source.Looker(); err != nil {
					checked.NoLookups = err.Error()
				}
				sources = append(sources, checked)
			}
			if a.json {
				return a.printJSON(map[string]any{"ok": true, "sources": sources})
			}
			return a.printCheck(l.config, sources)
		}),
	}
}

func (a *app) printCheck(cfg *config.Config, sources []checkedSource) error {
	fmt.Fprint(a.stdout, "The configuration is valid, and the database can be written.\n\n")
	t := newTable(a.stdout, "SOURCE", "PROVIDER", "ENVIRONMENT", "CONFIRM", "URL TO REGISTER")
	for _, source := range sources {
		for _, url := range source.URLs {
			t.row(source.Name, source.Provider, source.Environment, source.Confirm, url)
		}
	}
	err := t.Flush()
	fmt.Fprintln(a.stdout)
	for _, source := range sources {
		if source.NoLookups != "" {
			fmt.Fprintf(a.stdout, "No look-ups at %s: %s.\n", source.Name, printable(source.NoLookups))
		}
	}
	if cfg.PublicURL == "" && len(cfg.TLS.Domains) == 0 {
		fmt.Fprintln(a.stdout, "Providers need a public HTTPS address: set public_url to see the URLs under it.")
	}
	return err
}
