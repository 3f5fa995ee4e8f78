package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	random "math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

const connections = 64

// newNotices returns paid QRIS payments with random references, ids and amounts.
func newNotices(count int) []fixtures.Notice {
	notices := make([]fixtures.Notice, count)
	for i := range notices {
		id := make([]byte, 16)
		must(rand.Read(id))
		notices[i] = fixtures.Notice{
			Ref: "INV-" + rand.Text()[:16], PaymentID: fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]),
			Status: statemachine.Paid, Amount: money.Amount(10_000+random.IntN(990_000)) * 100, Currency: money.IDR, At: time.Now(),
		}
	}
	return notices
}

// requests signs the notices and writes them as HTTP, ahead of the clock, since the load shares its cores with the server.
func requests(provider string, keys map[string]string, notices []fixtures.Notice) [][]byte {
	account := fixtures.Account{Secret: secret, Path: "/hooks/" + provider, Keys: keys}
	all := make([][]byte, len(notices))
	for i, notice := range notices {
		callback := must(fixtures.Senders[provider](account, notice))
		text := bytes.NewBufferString(fmt.Sprintf("POST %s%s HTTP/1.1\r\nHost: sekali\r\nContent-Length: %d\r\n",
			account.Path, callback.Service, len(callback.Body)))
		check(callback.Header.Write(text))
		all[i] = slices.Concat(text.Bytes(), []byte("\r\n"), callback.Body)
	}
	return all
}

func midtransRequests(notices []fixtures.Notice) [][]byte { return requests("midtrans", nil, notices) }

// load sends each request once, and insists on the outcome. The connections are shared among the addresses, which are
// separated by spaces.
func load(addresses string, all [][]byte, outcome string) result {
	waits := make([]time.Duration, len(all))
	var next atomic.Int64
	var senders errgroup.Group
	start := time.Now()
	nodes := strings.Fields(addresses)
	for n := range min(connections, len(all)) {
		senders.Go(func() error {
			conn, err := net.Dial("tcp", nodes[n%len(nodes)])
			if err != nil {
				return err
			}
			defer conn.Close()
			replies := bufio.NewReader(conn)
			for i := next.Add(1) - 1; i < int64(len(all)); i = next.Add(1) - 1 {
				sent := time.Now()
				if _, err := conn.Write(all[i]); err != nil {
					return err
				}
				if err := readReply(replies, outcome); err != nil {
					return err
				}
				waits[i] = time.Since(sent)
			}
			return nil
		})
	}
	check(senders.Wait())
	slices.Sort(waits)
	return result{count: len(all), start: start, took: time.Since(start), p99: waits[len(waits)*99/100]}
}

func readReply(replies *bufio.Reader, want string) error {
	length, wanted := 0, false
	for {
		line, err := replies.ReadSlice('\n')
		if err != nil {
			return err
		}
		name, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(": "))
		switch string(name) {
		case "Content-Length":
			length = must(strconv.Atoi(string(value)))
		case "Sekali-Outcome":
			wanted = string(value) == want
		case "":
			if !wanted {
				return fmt.Errorf("a callback's outcome was not %s", want)
			}
			_, err := replies.Discard(length)
			return err
		}
	}
}

func shuffled[T any](items []T) []T {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
