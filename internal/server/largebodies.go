package server

import (
	"maps"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// usualBody is more than any provider's ordinary callback.
	usualBody     = 16 << 10
	largeAtOnce   = 24
	chunkedLength = -1
)

// Left to itself, fasthttp keeps the largest buffer that a connection has needed, so each idle one could hold a megabyte.
func init() { fasthttp.SetBodySizePoolLimit(usualBody, -1) }

// largeBodies bounds the memory that strangers can tie up. A body's declared size is set aside as soon as its headers
// arrive, so only a few at a time may be larger than usual. A request is known by its header's address.
type largeBodies struct {
	mu                 sync.Mutex
	admitted, deferred map[*fasthttp.RequestHeader]time.Time
	sweptAt            time.Time
}

func newLargeBodies() *largeBodies {
	return &largeBodies{admitted: map[*fasthttp.RequestHeader]time.Time{}, deferred: map[*fasthttp.RequestHeader]time.Time{}}
}

// limit returns the size up to which a request's body is read.
func (l *largeBodies) limit(header *fasthttp.RequestHeader) fasthttp.RequestConfig {
	if length := header.ContentLength(); length != chunkedLength && (length <= usualBody || length > MaxBody) {
		return fasthttp.RequestConfig{MaxRequestBodySize: MaxBody}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if now.Sub(l.sweptAt) > time.Second {
		// A sender that hangs up may reach no handler.
		gone := func(_ *fasthttp.RequestHeader, since time.Time) bool { return now.Sub(since) > 2*readTimeout }
		maps.DeleteFunc(l.admitted, gone)
		maps.DeleteFunc(l.deferred, gone)
		l.sweptAt = now
	}
	if len(l.admitted) < largeAtOnce {
		l.admitted[header] = now
		return fasthttp.RequestConfig{MaxRequestBodySize: MaxBody}
	}
	l.deferred[header] = now
	return fasthttp.RequestConfig{MaxRequestBodySize: usualBody}
}

// done ends a request, and reports whether it had to make do with the usual size.
func (l *largeBodies) done(header *fasthttp.RequestHeader) (wasDeferred bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, wasDeferred = l.deferred[header]
	delete(l.deferred, header)
	delete(l.admitted, header)
	return wasDeferred
}
