package cli

import (
	"io"
	"os"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/schollz/progressbar/v3"
)

// progress returns a bar of so many steps, or -1 if that is not known. It is drawn only on a terminal, and leaves no trace.
func (a *app) progress(job string, steps int64) *progressbar.ProgressBar {
	out := io.Discard
	if file, ok := a.stderr.(*os.File); ok && isatty.IsTerminal(file.Fd()) && steps != 0 {
		out = file
	}
	return progressbar.NewOptions64(steps, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(job),
		progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}
