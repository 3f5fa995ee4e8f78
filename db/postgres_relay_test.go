package db

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// A relay stands between a store and its PostgreSQL server, as a network that can fail.
type relay struct {
	// location is the database as reached through the relay.
	location string
	// next is what befalls the next batch that is committed.
	next atomic.Int32
	// struck is signalled when it has.
	struck chan struct{}
	// sends counts the times that the store has sent something, which is its round trips.
	sends atomic.Int64

	mu    sync.Mutex
	conns []net.Conn
}

const (
	noFault int32 = iota
	// loseReply lets the commit through, and hangs up on the store.
	loseReply
	// stallMidMessage passes on the first bytes of the writes and then nothing, with the connection left open.
	stallMidMessage
)

func startRelay(t *testing.T, location string) *relay {
	t.Helper()
	address, err := url.Parse(location)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, query := address.Host, address.Query()
	query.Set("sslmode", "disable")
	query.Set("default_query_exec_mode", "cache_describe") // each commit then carries its text
	address.Host, address.RawQuery = listener.Addr().String(), query.Encode()
	r := &relay{location: address.String(), struck: make(chan struct{}, 1)}
	t.Cleanup(func() {
		_ = listener.Close()
		r.cut()
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", server); err == nil {
				go r.carry(near, far)
			}
		}
	}()
	return r
}

func (r *relay) carry(near, far net.Conn) {
	r.mu.Lock()
	r.conns = append(r.conns, near, far)
	r.mu.Unlock()
	go func() {
		_, _ = io.Copy(near, far)
		_ = near.Close()
	}()
	buffer := make([]byte, 1<<20)
	for n, err := near.Read(buffer); err == nil; n, err = near.Read(buffer) {
		r.sends.Add(1)
		fault := noFault
		if bytes.Contains(buffer[:n], []byte("COMMIT\x00")) {
			fault = r.next.Swap(noFault)
		}
		switch fault {
		case loseReply:
			_ = near.Close()
		case stallMidMessage:
			n /= 2
		}
		_, _ = far.Write(buffer[:n])
		if fault != noFault {
			r.struck <- struct{}{}
			return
		}
	}
	_ = far.Close()
}

// cut closes every connection that is open.
func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
}
