package db

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// paidCallback says that an order was paid, by a payment of the same name.
func paidCallback(ref string) *Message {
	return &Message{
		Source: &Source{Name: "gateway", Merchant: "shop"}, Origin: FromCallback, ReceivedAt: time.Now(), Body: []byte(ref),
		Items: []Item{{Observation: statemachine.Observation{
			Ref: ref, IDs: []string{ref}, Status: statemachine.Paid, Amount: 100_000, Currency: money.IDR,
		}}},
	}
}

func recordPaid(t *testing.T, store *Store, ref string, want Outcome) {
	t.Helper()
	if result, err := store.Record(paidCallback(ref)); err != nil || result.Outcome != want {
		t.Fatalf("%s: got %s, %v; want %s", ref, result.Outcome, err, want)
	}
}

// recordBatch records callbacks for so many new orders in one transaction.
func recordBatch(t *testing.T, store *Store, prefix string, count int) {
	t.Helper()
	err := store.write(func(ledger *tx) error {
		for i := range count {
			ledger.wantFor(paidCallback(fmt.Sprint(prefix, i)))
		}
		for i := range count {
			ledger.record(paidCallback(fmt.Sprint(prefix, i)))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func runSQL(t *testing.T, store *Store, statement string) {
	t.Helper()
	if _, err := store.reads.ExecContext(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}

// setDefaults changes what new connections to the store's database start with.
func setDefaults(t *testing.T, store *Store, settings ...string) {
	t.Helper()
	for _, setting := range settings {
		runSQL(t, store, "ALTER DATABASE "+textsOf(t, store, "SELECT current_database()")[0]+" SET "+setting)
	}
}

func TestNodesThatStartTogetherMigrateOnceAndApplyACallbackOnce(t *testing.T) {
	t.Parallel()
	location, outcomes := testenv.PostgresDatabase(t), make(chan Outcome, 6)
	var nodes sync.WaitGroup
	for range cap(outcomes) {
		nodes.Go(func() {
			store, err := Open(t.Context(), location)
			if err != nil {
				t.Error(err)
				return
			}
			result, err := store.Record(paidCallback("A"))
			if err := errors.Join(err, store.Close()); err != nil {
				t.Error(err)
			}
			outcomes <- result.Outcome
		})
	}
	nodes.Wait()
	counts := map[Outcome]int{}
	for len(outcomes) > 0 {
		counts[<-outcomes]++
	}
	if counts[Applied] != 1 || counts[Duplicate] != 5 {
		t.Errorf("outcomes: %v", counts)
	}
	if ledgers := textsOf(t, openStoreAt(t, location), `SELECT last_id FROM ledger`); len(ledgers) != 1 {
		t.Errorf("ledger rows: %v", ledgers)
	}
}

func TestABatchIsSyncedAndSeesOthersCommitsWhateverTheDefaults(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{"off": "on", "local": "on", "remote_apply": "remote_apply"} {
		location := testenv.PostgresDatabase(t)
		setDefaults(t, openStoreAt(t, location), "synchronous_commit = "+given, "default_transaction_isolation = serializable")
		var got string
		err := openStoreAt(t, location).write(func(ledger *tx) error {
			ledger.load(`SELECT current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation')`, nil,
				func(rows *sql.Rows) error { return rows.Scan(&got) })
			return nil
		})
		if err != nil || got != want+", read committed" {
			t.Errorf("with %s as the default: %s, %v", given, got, err)
		}
	}
}

func TestALostConnectionIsReplacedUnnoticed(t *testing.T) {
	t.Parallel()
	network := startRelay(t, testenv.PostgresDatabase(t))
	store := openStoreAt(t, network.location)
	for _, ref := range []string{"A", "B"} {
		recordPaid(t, store, ref, Applied)
		if _, err := store.Order(t.Context(), "shop", ref); err != nil {
			t.Fatal(err)
		}
		network.cut()
	}
	recordPaid(t, store, "B", Duplicate)
	var once sync.Once
	err := store.write(func(ledger *tx) error {
		once.Do(network.cut)
		ledger.record(paidCallback("C"))
		return nil
	})
	if err != nil {
		t.Fatalf("cut in the middle of a batch: %v", err)
	}
	recordPaid(t, store, "C", Duplicate)
}

func TestACommitThatIsNotAnsweredIsNotRunAgain(t *testing.T) {
	t.Parallel()
	network := startRelay(t, testenv.PostgresDatabase(t))
	store, runs := openStoreAt(t, network.location), 0
	if err := store.Ready(); err != nil {
		t.Fatal(err)
	}
	network.next.Store(loseReply)
	err := store.write(func(ledger *tx) error {
		runs++
		ledger.record(paidCallback("A"))
		return nil
	})
	if !errors.Is(err, ErrUnavailable) || runs != 1 {
		t.Fatalf("%d runs, and %v", runs, err)
	}
	if _, err := store.Record(paidCallback("A")); err != nil {
		t.Fatal(err)
	}
	if events := textsOf(t, store, `SELECT type FROM events`); fmt.Sprint(events) != "[order.paid]" {
		t.Errorf("events after the resend: %v", events)
	}
}

// recordInTheEnd sends a callback again after each refusal, as a provider does.
func recordInTheEnd(t *testing.T, store *Store, ref string) {
	t.Helper()
	var err error
	for range 4 {
		if _, err = store.Record(paidCallback(ref)); !errors.Is(err, ErrUnavailable) {
			break
		}
	}
	if err != nil {
		t.Error(err)
	}
}

func TestANodeThatStallsBetweenStatementsLosesTheLock(t *testing.T) {
	t.Parallel()
	location := testenv.PostgresDatabase(t)
	stalled, other := openStoreAt(t, location), openStoreAt(t, location)
	var once sync.Once
	err := stalled.write(func(ledger *tx) error {
		ledger.record(paidCallback("A"))
		once.Do(func() { recordInTheEnd(t, other, "A") })
		return nil
	})
	if !errors.Is(err, ErrUnavailable) {
		t.Errorf("the stalled node's batch: %v", err)
	}
	recordPaid(t, stalled, "A", Duplicate)
}

func TestANodeThatStallsInsideAMessageLosesTheLock(t *testing.T) {
	t.Parallel()
	location := testenv.PostgresDatabase(t)
	network := startRelay(t, location)
	stalled, other := openStoreAt(t, network.location), openStoreAt(t, location)
	recordPaid(t, stalled, "first", Applied)
	network.next.Store(stallMidMessage)
	var waiting sync.WaitGroup
	waiting.Go(func() { _, _ = stalled.Record(paidCallback("A")) })
	<-network.struck
	recordInTheEnd(t, other, "A")
	waiting.Wait()
	recordPaid(t, stalled, "A", Duplicate)
}

func TestACommitWakesWatchersOnOtherNodes(t *testing.T) {
	t.Parallel()
	location := testenv.PostgresDatabase(t)
	network := startRelay(t, location)
	writing := openStoreAt(t, location)
	wake, stop := openStoreAt(t, network.location).Watch(NewEvents)
	defer stop()
	for round := range 2 {
		for try, woken := 0, false; !woken; try++ {
			if try == 600 {
				t.Fatalf("no signal in round %d", round)
			}
			recordPaid(t, writing, fmt.Sprint(round, "-", try), Applied)
			select {
			case <-wake:
				woken = true
			case <-time.After(50 * time.Millisecond):
			}
		}
		network.cut()
	}
}

func TestAStartingNodeLeavesOthersLeasesAlone(t *testing.T) {
	t.Parallel()
	location := testenv.PostgresDatabase(t)
	first, second := openStoreAt(t, location), openStoreAt(t, location)
	unconfirmed := paidCallback("A")
	unconfirmed.Unconfirmed = true
	if _, err := first.Record(unconfirmed); err != nil {
		t.Fatal(err)
	}
	for i, store := range []*Store{first, second} {
		if err := store.Resume(); err != nil {
			t.Fatal(err)
		}
		if due, err := store.ClaimConfirmations("gateway", 10, time.Hour); err != nil || len(due) != 1-i {
			t.Errorf("node %d claimed %d: %v", i, len(due), err)
		}
	}
}

func TestABatchTakesFewRoundTrips(t *testing.T) {
	t.Parallel()
	network := startRelay(t, testenv.PostgresDatabase(t))
	store := openStoreAt(t, network.location)
	recordBatch(t, store, "first", 31)
	before := network.sends.Load()
	recordBatch(t, store, "second", 31)
	if trips := network.sends.Load() - before; trips > 12 {
		t.Errorf("%d round trips", trips)
	}
}

// The statistics are missing, or were taken while the tables were empty or small.
func TestALookUpOfKeysNeverReadsTheWholeLedger(t *testing.T) {
	t.Parallel()
	for _, analysedAt := range []int{-1, 0, 1, 60} {
		store := openStoreAt(t, testenv.PostgresDatabase(t))
		if analysedAt >= 0 {
			recordBatch(t, store, "early", analysedAt)
			runSQL(t, store, "VACUUM ANALYZE")
		}
		for i := range 20 {
			recordBatch(t, store, fmt.Sprint(i, "-"), 100)
		}
		time.Sleep(planLife)
		var before, after int
		err := store.write(func(ledger *tx) error {
			const entriesRead = `SELECT SUM(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = current_schema()::regnamespace`
			ledger.query(entriesRead, nil, func(rows *sql.Rows) error { return rows.Scan(&before) })
			ledger.record(paidCallback("7-7"))
			ledger.record(paidCallback("new"))
			ledger.query(entriesRead, nil, func(rows *sql.Rows) error { return rows.Scan(&after) })
			return nil
		})
		if err != nil || after == before || after-before > 200 {
			t.Errorf("analysed at %d orders: two callbacks read %d rows; %v", analysedAt, after-before, err)
		}
	}
}

func TestTextThatPostgreSQLRefusesMatchesNothingOnEitherDatabase(t *testing.T) {
	t.Parallel()
	store := openStore(t)
	for _, text := range []string{"a\x00b", "a\xffb"} {
		message := paidCallback("A")
		message.Items, message.Unreadable, message.Body, message.Service = nil, text, []byte(text), text
		if result, err := store.Record(message); err != nil || result.Outcome != Unreadable {
			t.Errorf("record %q: %s, %v", text, result.Outcome, err)
		}
		list, err := store.Exceptions(t.Context(), ExceptionFilter{Merchants: []string{"shop"}, OrderRef: text}, Page{})
		if err != nil || len(list.Items) > 0 {
			t.Errorf("search for %q: %v, %v", text, list.Items, err)
		}
	}
}

func TestADatabaseThatCannotHoldTheLedgerIsRefused(t *testing.T) {
	t.Parallel()
	location := testenv.PostgresDatabase(t)
	runSQL(t, openStoreAt(t, location), `DROP TABLE schema_versions`)
	if _, err := Open(t.Context(), location); err == nil || !strings.Contains(err.Error(), "a database of its own") {
		t.Errorf("beside tables of the same names: %v", err)
	}
}

func TestABadConnectionStringIsRefusedUnquoted(t *testing.T) {
	t.Parallel()
	for _, location := range []string{
		"postgres://ana:hunter2@127.0.0.1:port/shop",
		"postgres://ana:12/hunter2@127.0.0.1/shop",
		"postgres://ana:x@hunter2@127.0.0.1/shop",
		"postgres://ana:12#hunter2@127.0.0.1/shop",
		"postgres://ana:12?hunter2@127.0.0.1/shop",
		"postgres://ana:%hunter2@127.0.0.1/shop",
		"POSTGRESQL://127.0.0.1/shop?password=hunter2&sslmode=never",
		"postgres://ana:hunter2@127.0.0.1/shop?sslmode=verify-full&sslrootcert=/no/such/file",
		"host=127.0.0.1 password = 'hunter2",
		"host=127.0.0.1 password=two hunter2",
		"host=127.0.0.1;password=hunter2",
	} {
		if _, err := parsePostgres(location); !IsPostgres(location) || err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", location, err)
		}
	}
	for _, location := range []string{
		"postgres://ana:p%40ss@127.0.0.1/shop", "postgres://127.0.0.1/shop?user=ana&password=p@ss", "host=127.0.0.1 password=p@ss",
	} {
		if config, err := parsePostgres(location); err != nil || config.Password != "p@ss" {
			t.Errorf("%s: %v", location, err)
		}
	}
}
