package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	secret   = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"
	apiToken = "bench-api-token"
)

// A process is a server under measurement, in a folder of its own.
type process struct {
	*exec.Cmd
	listen, admin string
}

var running = map[*process]bool{}

func stopAll() {
	for p := range running {
		p.stop()
	}
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func (r *run) folder() string { return must(os.MkdirTemp(r.dir, "")) }

func (p *process) start(dir, name string, args ...string) *process {
	p.Cmd = exec.Command(name, args...)
	p.Dir, p.Stderr = dir, os.Stderr
	check(p.Start())
	running[p] = true
	await("the server listens", func() bool {
		conn, err := net.Dial("tcp", p.admin)
		return err == nil && conn.Close() == nil
	})
	return p
}

func (p *process) stop() {
	_, _ = p.Process.Signal(syscall.SIGTERM), p.Wait()
	delete(running, p)
}

// discard stops the server and removes its files.
func (p *process) discard() {
	p.stop()
	check(os.RemoveAll(p.Dir))
}

// source is the configuration of a source named after its provider. Its API is a loopback address where nothing
// listens, unless the further keys name one.
func source(provider, environment, keys string) string {
	if !strings.Contains(keys, "api_url") {
		keys += fmt.Sprintf("\napi_url = \"http://%s\"", freeAddress())
	}
	return fmt.Sprintf("[sources.%s]\nmerchant = \"shop\"\nprovider = %[1]q\nenvironment = %q\nsecrets = [%q]\n%s\n",
		provider, environment, secret, keys)
}

func sandbox() string { return source("midtrans", "sandbox", "") }

// serve starts sekali in a folder. The text follows the top-level keys of its configuration.
func (r *run) serve(dir, text string) *process {
	p := &process{listen: freeAddress(), admin: freeAddress()}
	text = fmt.Sprintf("listen = %q\nadmin_listen = %q\nlog_level = \"error\"\n%s\n[merchants.shop]\napi_tokens = [%q]\n",
		p.listen, p.admin, text, apiToken)
	check(os.WriteFile(filepath.Join(dir, "sekali.toml"), []byte(text), 0o600))
	return p.start(dir, r.binary, "serve")
}

// has reads a path of the admin listener to its end, and reports whether it was answered 200.
func (p *process) has(client *http.Client, path string) bool {
	req := must(http.NewRequest(http.MethodGet, "http://"+p.admin+path, nil))
	req.Header.Set("Authorization", "Bearer "+apiToken)
	resp, err := client.Do(req)
	check(err)
	defer resp.Body.Close()
	must(io.Copy(io.Discard, resp.Body))
	return resp.StatusCode == http.StatusOK
}

// megabytes reads one of a running process's memory figures from Linux: VmHWM is its peak, VmRSS its size now.
// It is 0 on other systems.
func megabytes(pid int, figure string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := bytes.Cut(status, []byte(figure+":"))
	number, _, _ := strings.Cut(strings.TrimSpace(string(rest)), " ")
	kilobytes, _ := strconv.Atoi(number)
	return kilobytes >> 10
}

func await(what string, holds func() bool) {
	for deadline := time.Now().Add(10 * time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			panic("gave up waiting until " + what)
		}
	}
}
