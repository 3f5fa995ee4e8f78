package db

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	workChannel = "sekali_work"
	everyTopic  = ^Topic(0)
	// pollLedgerEvery is how often a node looks for others' commits where it cannot be told of them.
	pollLedgerEvery = 250 * time.Millisecond
)

func workNotice(node string, topics Topic) string { return fmt.Sprintf("%s %d", node, topics) }

// A postgresListener learns of the work that other nodes commit. It connects only once somebody watches.
type postgresListener struct {
	config *pgx.ConnConfig
	node   string

	once    sync.Once
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (l *postgresListener) start(wake func(Topic)) {
	l.once.Do(func() {
		var ctx context.Context
		ctx, l.cancel = context.WithCancel(context.Background())
		l.running.Go(func() {
			for lapsed := false; ctx.Err() == nil; lapsed = true {
				_ = l.follow(ctx, wake, lapsed) // the writer reports an outage, and workers poll meanwhile
				pause(ctx, time.Second)
			}
		})
	})
}

func (l *postgresListener) stop() {
	l.once.Do(func() { l.cancel = func() {} })
	l.cancel()
	l.running.Wait()
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// follow passes on others' work until its connection fails. Lapsed says that some may have been missed.
func (l *postgresListener) follow(ctx context.Context, wake func(Topic), lapsed bool) error {
	config := l.config.Copy()
	config.OnNotification = func(_ *pgconn.PgConn, notice *pgconn.Notification) {
		node, number, _ := strings.Cut(notice.Payload, " ")
		if topics, err := strconv.Atoi(number); err == nil && node != l.node {
			wake(Topic(topics))
		}
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	pooled, err := behindPooler(ctx, conn)
	if err != nil {
		return err
	}
	if pooled { // LISTEN would be left on a connection that others get next
		return pollLedger(ctx, conn, wake)
	}
	if _, err := conn.Exec(ctx, "LISTEN "+workChannel); err != nil {
		return err
	}
	if lapsed {
		wake(everyTopic)
	}
	for err == nil {
		err = awaitNotice(ctx, conn)
	}
	return err
}

// awaitNotice waits for one notification or, after a long silence, checks that the server is still there.
func awaitNotice(ctx context.Context, conn *pgx.Conn) error {
	waiting, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err := conn.PgConn().WaitForNotification(waiting)
	if err != nil && waiting.Err() != nil {
		_, err = conn.Exec(ctx, `SELECT 1`)
	}
	return err
}

func pollLedger(ctx context.Context, conn *pgx.Conn, wake func(Topic)) error {
	for seen := int64(-1); ; pause(ctx, pollLedgerEvery) {
		before := seen
		if err := conn.QueryRow(ctx, `SELECT last_id FROM ledger`).Scan(&seen); err != nil {
			return err
		}
		if seen != before {
			wake(everyTopic)
		}
	}
}
