package db

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const connectWait = 3 * time.Second

var (
	postgresURL      = regexp.MustCompile(`(?i)^postgres(ql)?://`)
	postgresKeywords = regexp.MustCompile(`(?i)(^|[\s;])(host|hostaddr|port|dbname|user|password|service)\s*=`)
	// strayAt finds a URL whose password holds a bare /, ?, # or @, and so would be read in part as a host or a name.
	strayAt = regexp.MustCompile(`://[^@]*[/?#@][^@]*@`)
	// atInParameter finds an @ that is at home where it stands.
	atInParameter = regexp.MustCompile(`[?&](user|password)=[^&]*`)
)

// IsPostgres reports whether a location is a PostgreSQL connection string, as a URL or as keywords, and not a path.
func IsPostgres(location string) bool {
	return postgresURL.MatchString(location) || postgresKeywords.MatchString(location)
}

// parsePostgres reads a connection string. Its errors never quote it: where the password lies in a bad one is a guess.
func parsePostgres(location string) (*pgx.ConnConfig, error) {
	unreadable := errors.New("the PostgreSQL connection string cannot be read: write it as " +
		"postgres://USER:PASSWORD@HOST:PORT/NAME?sslmode=MODE, with any of @ / ? # % and space in the password percent-encoded")
	if scheme := postgresURL.FindString(location); scheme != "" {
		location = strings.ToLower(scheme) + location[len(scheme):]
		if strayAt.MatchString(atInParameter.ReplaceAllString(location, "")) {
			return nil, unreadable
		}
	}
	config, err := pgx.ParseConfig(location)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("a file that the PostgreSQL connection string names cannot be read: %w", missing)
	}
	// Keywords with another separator than a space run together into one value.
	if err != nil || strings.Contains(config.Host+config.User+config.Database, "=") {
		return nil, unreadable
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectWait)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "sekali")
	// Behind a pooler a connection can be handed another program's notifications, which the driver would keep for ever.
	config.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	return config, nil
}

func describePostgres(config *pgx.ConnConfig) string {
	return fmt.Sprintf("the PostgreSQL database %s at %s",
		cmp.Or(config.Database, config.User), net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))))
}
