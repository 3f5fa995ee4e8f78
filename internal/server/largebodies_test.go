package server

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/gofiber/fiber/v2"
	"github.com/rs/zerolog"
)

func TestAnOpenConnectionDoesNotKeepALargeBodysMemory(t *testing.T) {
	app := (&Server{Log: zerolog.Nop()}).newApp(fiber.DefaultErrorHandler)
	held := make(chan int, 1)
	app.Post("/", func(c *fiber.Ctx) error {
		held <- cap(c.Request().Body())
		return nil
	})
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	go func() { _ = app.Listener(socket) }()
	conn, err := net.Dial("tcp", socket.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	replies := bufio.NewReader(conn)
	for _, size := range []int{MaxBody, 1} {
		request := fmt.Sprintf("POST / HTTP/1.1\r\nHost: sekali\r\nContent-Length: %d\r\n\r\n%s", size, strings.Repeat("x", size))
		if _, err := io.WriteString(conn, request); err != nil {
			t.Fatal(err)
		}
		reply, err := http.ReadResponse(replies, nil)
		if err != nil || reply.Body.Close() != nil || reply.StatusCode != http.StatusOK {
			t.Fatal(reply, err)
		}
		if room := <-held; room > max(size, usualBody) {
			t.Errorf("a body of %d bytes lies in a buffer of %d", size, room)
		}
	}
}
