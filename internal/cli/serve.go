package cli

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/service"
)

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "serve", Short: "Run the service until it is interrupted; SIGHUP reloads the configuration", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			hangUps := make(chan os.Signal, 1)
			signal.Notify(hangUps, syscall.SIGHUP)
			cfg, err := config.Load(a.configPath, config.WithSecrets)
			if err != nil {
				return err
			}
			level, err := zerolog.ParseLevel(cfg.LogLevel)
			if err != nil {
				return err
			}
			log := zerolog.New(a.stderr).Level(level).With().Timestamp().Logger()
			running, err := service.Start(command.Context(), cfg, log)
			if err != nil {
				return err
			}
			defer runtime.KeepAlive(settleHeap())
			go a.reloadOn(command.Context(), hangUps, running, log)
			defer log.Info().Msg("stopped")
			return running.Run(command.Context())
		},
	}
}

// settleHeap gives back what start-up used, and returns a block to hold on to. The live heap is so small that the
// collector would run every few batches; the block, which is never touched, has it wait longer.
func settleHeap() []byte {
	runtime.GC() // what lies in a sync.Pool outlasts one collection
	debug.FreeOSMemory()
	return make([]byte, 12<<20)
}

func (a *app) reloadOn(ctx context.Context, signals <-chan os.Signal, running *service.Service, log zerolog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		if cfg, err := config.Load(a.configPath, config.WithSecrets); err != nil {
			log.Error().Err(err).Msg("reload refused; the old configuration stays in force")
		} else {
			running.Reload(cfg)
		}
	}
}
