package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup PATH", Short: "Write a checked copy of the database to a new file, even while serve runs", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := config.Load(a.configPath, config.WithoutSecrets)
			if err != nil {
				return err
			}
			made, err := db.Backup(command.Context(), cfg.Database, args[0])
			if err != nil {
				return err
			}
			return a.say(made, "Wrote and checked %s: %d orders, %d events, %d bytes.", cell(made.Path), made.Orders, made.Events, made.Bytes)
		},
	}
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restore PATH", Short: "Put a backup in the database's place, and keep the file it replaces", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := config.Load(a.configPath, config.WithoutSecrets)
			if err != nil {
				return err
			}
			done, err := db.Restore(command.Context(), cfg.Database, args[0])
			if err != nil {
				return err
			}
			kept := "There was no file to replace."
			if done.Replaced != "" {
				kept = fmt.Sprintf("The file it replaces is kept as %s.", cell(done.Replaced))
			}
			return a.say(done, "Restored %s: %d orders, %d events, the last at %s.\n%s\n"+
				"What happened after the backup is missing. Start serve, then recover it with `sekali lookup`, the providers' resends\n"+
				"and `sekali reconcile --apply`; see docs/backup.md. A later feed cursor gets 410, and goes on from %d.",
				cell(done.Path), done.Orders, done.Events, cell(done.LastEventAt), kept, done.FeedCursor)
		},
	}
}
