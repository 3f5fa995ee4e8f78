package db

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

const versionTable = "schema_versions"

// migrate brings the schema up to date, and refuses one that is ahead of this binary.
func migrate(ctx context.Context, pool *sql.DB, kind goose.Dialect, folder string) error {
	files, err := fs.Sub(migrations, "migrations/"+folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(kind, pool, files, goose.WithTableName(versionTable))
	if err != nil {
		return err
	}
	step := func() error {
		have, want, err := provider.GetVersions(ctx)
		switch {
		case err != nil:
		case have > want:
			err = fmt.Errorf("it was written by a newer version of sekali (format %d; this one reads up to %d): upgrade sekali", have, want)
		case have < want:
			_, err = provider.Up(ctx)
		}
		return err
	}
	if step() == nil {
		return nil
	}
	// Of two processes that start together on a new file, one fails while the other does the work.
	time.Sleep(200 * time.Millisecond)
	return step()
}
