package db

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestUndoingARestoreSendsReadersBackToWhereTheTwoLedgersParted(t *testing.T) {
	t.Parallel()
	ctx, folder := t.Context(), t.TempDir()
	path, backup := filepath.Join(folder, "sekali.db"), filepath.Join(folder, "backup.db")
	// serve gives out one id and returns it, with what the feed says to a cursor.
	serve := func(cursor int64) (id int64, answer error) {
		store, err := Open(ctx, path)
		if err != nil {
			t.Fatal(err)
		}
		_, answer = store.Events(ctx, "shop", Page{After: cursor})
		if err := errors.Join(store.write(func(t *tx) error { id = t.nextID(); return nil }), store.Close()); err != nil {
			t.Fatal(err)
		}
		return id, answer
	}

	parted, _ := serve(0)
	if _, err := Backup(ctx, path, backup); err != nil {
		t.Fatal(err)
	}
	_, _ = serve(0) // which no reader gets to see before the restore
	restored, err := Restore(ctx, path, backup)
	if err != nil {
		t.Fatal(err)
	}
	cursor, _ := serve(0)
	undone, err := Restore(ctx, path, restored.Replaced)
	if err != nil || undone.FeedCursor != parted {
		t.Fatalf("readers go on from %d, want %d: %v", undone.FeedCursor, parted, err)
	}
	_, answer := serve(cursor)
	if lost, ok := errors.AsType[*LostCursor](answer); !ok || lost.Resume != parted {
		t.Errorf("a cursor of the undone ledger gets %#v, want to go on from %d", answer, parted)
	}
	if _, answer := serve(parted); answer != nil {
		t.Errorf("the place to go on from is refused: %v", answer)
	}
}
