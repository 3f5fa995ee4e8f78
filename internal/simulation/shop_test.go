package simulation

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/sekali/sekali/fixtures"
)

const shopSecret = "whsec_c2ltdWxhdGVkLXNob3Atc2VjcmV0LTAxMjM0NTY3ODk="

// An event is the part of one that the promises speak of.
type event struct {
	ID, Type string
	Data     struct {
		Sequence int
		Change   string
		Order    struct {
			Ref, Status string
			Paid        string `json:"amount_paid"`
			Refunded    string `json:"amount_refunded"`
		}
	}
}

// A shop is a flaky fixtures.Shop that also lists, by order, the events that it has accepted.
type shop struct {
	*fixtures.Shop
	mutex    sync.Mutex
	accepted map[string][]event
}

func newShop() (*shop, error) {
	flaky, err := fixtures.NewShop(shopSecret)
	if err != nil {
		return nil, err
	}
	flaky.FailEvery(7)
	return &shop{Shop: flaky, accepted: map[string][]event{}}, nil
}

func (s *shop) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var body bytes.Buffer
	req.Body = io.NopCloser(io.TeeReader(req.Body, &body))
	reply := httptest.NewRecorder()
	s.Shop.ServeHTTP(reply, req)
	var e event
	if reply.Code == http.StatusNoContent && json.Unmarshal(body.Bytes(), &e) == nil {
		s.mutex.Lock()
		if ref := e.Data.Order.Ref; !slices.Contains(s.accepted[ref], e) {
			s.accepted[ref] = append(s.accepted[ref], e)
		}
		s.mutex.Unlock()
	}
	w.WriteHeader(reply.Code)
}

func (s *shop) eventsOf(ref string) []event {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.accepted[ref])
}
