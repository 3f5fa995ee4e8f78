package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by scripts/release.
var release string

// buildVersion is the release, or else the tag or commit that the go command recorded.
func buildVersion() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.say(map[string]string{"version": buildVersion(), "go": runtime.Version()},
				"sekali %s, built with %s", buildVersion(), runtime.Version())
		},
	}
}
