package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrNoPostgres means that PostgreSQL's server programs are not installed.
var ErrNoPostgres = errors.New("PostgreSQL is not installed")

// nobody runs the server where this process is root, which PostgreSQL refuses to be.
const nobody = 65534

// A Postgres is a PostgreSQL server on which databases may be made and dropped.
type Postgres struct {
	// URL reaches it as a user that may create databases.
	URL string

	// These are set for a throwaway server.
	programs, dir string
	args          []string
	server        *exec.Cmd
	exited        chan struct{}
	janitor       *exec.Cmd
	lifeline      io.Closer
}

// FindPostgres returns the server that SEKALI_TEST_POSTGRES names or, without one, starts a throwaway with the settings.
func FindPostgres(settings ...string) (*Postgres, error) {
	if named := os.Getenv("SEKALI_TEST_POSTGRES"); named != "" {
		return &Postgres{URL: named}, nil
	}
	return StartPostgres(settings...)
}

// StartPostgres starts a throwaway server on loopback, with settings such as "fsync=off". It is stopped and its files
// are removed by Close, or when this process dies.
func StartPostgres(settings ...string) (*Postgres, error) {
	programs, err := postgresPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "sekali-postgres")
	if err != nil {
		return nil, err
	}
	p := &Postgres{programs: programs, dir: dir}
	if err := p.create(settings); err != nil {
		p.Close()
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	return p, nil
}

func postgresPrograms() (dir string, err error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb), nil
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // Debian keeps them off the path
	if len(found) == 0 {
		return "", ErrNoPostgres
	}
	return filepath.Dir(slices.Max(found)), nil
}

func (p *Postgres) command(args ...string) *exec.Cmd {
	if os.Geteuid() == 0 {
		id := strconv.Itoa(nobody)
		args = append([]string{"setpriv", "--reuid", id, "--regid", id, "--clear-groups"}, args...)
	}
	command := exec.Command(args[0], args[1:]...)
	command.Dir = p.dir
	return command
}

func (p *Postgres) create(settings []string) (err error) {
	password, passwordFile := rand.Text(), filepath.Join(p.dir, "password")
	err = os.WriteFile(passwordFile, []byte(password), 0o600)
	if os.Geteuid() == 0 {
		err = errors.Join(err, os.Chown(p.dir, nobody, nobody), os.Chown(passwordFile, nobody, nobody))
	}
	if err := errors.Join(err, p.startJanitor()); err != nil {
		return err
	}
	out, err := p.command(filepath.Join(p.programs, "initdb"), "-D", "data", "--username=sekali", "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w: %s", err, out)
	}
	for range 5 { // another process may take the port first
		port := sparePort()
		p.URL = fmt.Sprintf("postgres://sekali:%s@127.0.0.1:%s/postgres?sslmode=disable", password, port)
		p.args = []string{filepath.Join(p.programs, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""}
		for _, setting := range settings {
			p.args = append(p.args, "-c", setting)
		}
		if err = p.Start(); err == nil || !strings.Contains(err.Error(), "could not bind") {
			break
		}
	}
	return err
}

// startJanitor starts a shell that clears up when its input ends, as it does however this process goes.
func (p *Postgres) startJanitor() (err error) {
	janitor := p.command("sh", "-c", `trap '' INT TERM HUP; read -r _; "$1" stop -D data -m immediate; rm -rf "$2"`,
		"janitor", filepath.Join(p.programs, "pg_ctl"), p.dir)
	if p.lifeline, err = janitor.StdinPipe(); err != nil {
		return err
	}
	if err = janitor.Start(); err == nil {
		p.janitor = janitor
	}
	return err
}

var portsTried atomic.Int64

// sparePort returns a free port that this process has not been given before. It lies below those that the kernel gives
// out, so that it stays free across a restart.
func sparePort() (port string) {
	for range 100 {
		port = strconv.Itoa(6000 + (os.Getpid()*10+int(portsTried.Add(1)))%4000)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && listener.Close() == nil {
			break
		}
	}
	return port
}

// Start starts a throwaway server after Crash, and waits until it answers.
func (p *Postgres) Start() error {
	log, err := os.Create(filepath.Join(p.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	server, exited := p.command(p.args...), make(chan struct{})
	server.Stderr = log
	if err := server.Start(); err != nil {
		return err
	}
	p.server, p.exited = server, exited
	go func() {
		_ = server.Wait()
		close(exited)
	}()
	for giveUp := time.After(time.Minute); p.exec("SELECT 1") != nil; {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-giveUp:
		}
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("the server does not answer: %s", said)
	}
	return nil
}

// Crash stops a throwaway server at once. What it held only in memory is lost.
func (p *Postgres) Crash() {
	_ = p.server.Process.Signal(syscall.SIGQUIT) // fails only if it has stopped already
	<-p.exited
}

// Close stops and removes a throwaway server. It leaves any other alone.
func (p *Postgres) Close() {
	if p.server != nil {
		p.Crash()
	}
	if p.janitor != nil {
		_, _ = p.lifeline.Close(), p.janitor.Wait()
	}
	_ = os.RemoveAll(p.dir)
}

// CreateDatabase makes an empty database, and returns its URL and what drops it.
func (p *Postgres) CreateDatabase() (location string, drop func() error, err error) {
	address, err := url.Parse(p.URL)
	if err != nil || address.Scheme == "" {
		return "", nil, errors.New("SEKALI_TEST_POSTGRES must be a postgres:// URL")
	}
	name := "sekali_test_" + strings.ToLower(rand.Text())
	address.Path = "/" + name
	drop = func() error { return p.exec("DROP DATABASE " + name + " WITH (FORCE)") }
	return address.String(), drop, p.exec("CREATE DATABASE " + name + " TEMPLATE template0 ENCODING 'UTF8'")
}

func (p *Postgres) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, p.URL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
