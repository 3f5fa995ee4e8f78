package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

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
	command := &cobra.Command{
		Use: "restore PATH", Short: "Put a backup in the database's place, and keep the file it replaces", Args: cobra.MaximumNArgs(1),
	}
	mark := command.Flags().Bool("mark", false, "in place of PATH: the database was put back by other means, such as pg_restore")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *mark == (len(args) == 1) {
			return errors.New("give either the PATH of a backup or --mark")
		}
		cfg, err := config.Load(a.configPath, config.WithoutSecrets)
		if err != nil {
			return err
		}
		if !*mark {
			return a.restore(command.Context(), cfg.Database, args[0])
		}
		cursor, err := db.MarkRestored(command.Context(), cfg.Database)
		if err != nil {
			return err
		}
		return a.say(map[string]string{"feed_cursor": strconv.FormatInt(cursor, 10)}, "Marked as restored.\n"+afterRestore, cursor)
	}
	return command
}

const afterRestore = "What happened after the backup is missing. Start serve, then recover it with `sekali lookup`, the providers'\n" +
	"resends and `sekali reconcile --apply`; see docs/backup.md. A later feed cursor gets 410, and goes on from %d."

func (a *app) restore(ctx context.Context, database, backup string) error {
	done, err := db.Restore(ctx, database, backup)
	if err != nil {
		return err
	}
	kept := "There was no file to replace."
	if done.Replaced != "" {
		kept = fmt.Sprintf("The file it replaces is kept as %s.", cell(done.Replaced))
	}
	return a.say(done, "Restored %s: %d orders, %d events, the last at %s.\n%s\n"+afterRestore,
		cell(done.Path), done.Orders, done.Events, cell(done.LastEventAt), kept, done.FeedCursor)
}
