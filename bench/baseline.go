package main

import (
	"crypto/sha512"
	"crypto/subtle"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"time"

	"github.com/gofiber/fiber/v2"
	_ "modernc.org/sqlite"
)

const baselineSchema = `
CREATE TABLE orders (id INTEGER PRIMARY KEY, ref TEXT NOT NULL UNIQUE, status TEXT, amount TEXT, updated_at INTEGER);
CREATE TABLE payments (id INTEGER PRIMARY KEY, order_id INTEGER, provider_id TEXT NOT NULL UNIQUE, status TEXT, amount TEXT);
CREATE TABLE callbacks (id INTEGER PRIMARY KEY, order_id INTEGER, received_at INTEGER, body BLOB);
CREATE TABLE events (id INTEGER PRIMARY KEY, order_id INTEGER, body BLOB)`

type baselineNotice struct {
	OrderID       string `json:"order_id"`
	TransactionID string `json:"transaction_id"`
	Status        string `json:"transaction_status"`
	StatusCode    string `json:"status_code"`
	GrossAmount   string `json:"gross_amount"`
	Signature     string `json:"signature_key,omitempty"`
}

// serveBaseline is the handler that a shop would write: the same libraries and the same durability as sekali, with one
// transaction of four rows for each request and no prepared statements.
func serveBaseline(address string) error {
	pool := must(sql.Open("sqlite", "file:baseline.db?_busy_timeout=5000&_journal_mode=WAL&_synchronous=FULL&_txlock=immediate"))
	pool.SetMaxOpenConns(1)
	must(pool.Exec(baselineSchema))
	app := fiber.New(fiber.Config{DisableStartupMessage: true})
	app.Post("/hooks/midtrans", func(c *fiber.Ctx) error {
		var n baselineNotice
		if err := json.Unmarshal(c.BodyRaw(), &n); err != nil {
			return fiber.ErrBadRequest
		}
		digest := sha512.Sum512([]byte(n.OrderID + n.StatusCode + n.GrossAmount + secret))
		if subtle.ConstantTimeCompare([]byte(hex.EncodeToString(digest[:])), []byte(n.Signature)) != 1 {
			return fiber.ErrUnauthorized
		}
		n.Signature = ""
		storeBaseline(pool, n, c.BodyRaw())
		c.Set("Sekali-Outcome", "applied")
		return c.SendStatus(http.StatusOK)
	})
	return app.Listen(address)
}

func storeBaseline(pool *sql.DB, n baselineNotice, body []byte) {
	tx, now := must(pool.Begin()), time.Now().UnixMilli()
	var order int64
	check(tx.QueryRow(`INSERT INTO orders (ref, status, amount, updated_at) VALUES (?, ?, ?, ?)
		ON CONFLICT (ref) DO UPDATE SET status = excluded.status RETURNING id`, n.OrderID, n.Status, n.GrossAmount, now).Scan(&order))
	must(tx.Exec(`INSERT INTO payments (order_id, provider_id, status, amount) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		order, n.TransactionID, n.Status, n.GrossAmount))
	must(tx.Exec(`INSERT INTO callbacks (order_id, received_at, body) VALUES (?, ?, ?)`, order, now, body))
	must(tx.Exec(`INSERT INTO events (order_id, body) VALUES (?, ?)`, order, must(json.Marshal(n))))
	check(tx.Commit())
}
