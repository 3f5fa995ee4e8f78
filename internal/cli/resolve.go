package cli

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/orderref"
)

func (a *app) exceptionsResolveCommand() *cobra.Command {
	command := &cobra.Command{Use: "resolve ID", Short: "Close an exception, with a note of what was done", Args: cobra.ExactArgs(1)}
	by := db.Actor{Origin: db.FromOperator}
	command.Flags().StringVar(&by.Reason, "note", "", "what was done, and why (required)")
	command.Flags().StringVar(&by.Name, "by", "", "who did it (default: your user name)")
	merchant := merchantFlag(command)
	command.RunE = a.onLedger(config.WithoutSecrets, func(_ context.Context, l ledger, args []string) error {
		merchants, err := l.merchants(*merchant)
		if err != nil {
			return err
		}
		if account, err := user.Current(); err == nil && by.Name == "" {
			by.Name = account.Username
		}
		id, _ := strconv.ParseInt(args[0], 10, 64) // 0 is no exception's
		exception, err := orderref.Resolve(l.Store, merchants, id, by)
		if errors.Is(err, db.ErrNotFound) {
			return fmt.Errorf("there is no exception %q: `sekali exceptions list` shows the ids", args[0])
		} else if err != nil {
			return err
		}
		return a.say(exception, "Exception %d (%s) is resolved.", exception.ID, exception.Kind)
	})
	return command
}
