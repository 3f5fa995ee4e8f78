package cli

import (
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/internal/service"
)

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "serve", Short: "Run the service until it is interrupted", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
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
			defer log.Info().Msg("stopped")
			return running.Run(command.Context())
		},
	}
}
