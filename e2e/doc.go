// Package e2e tests the built binary from outside: over its sockets and its command line.
package e2e
