package db

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sekali/sekali/internal/testenv"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// withOrderDue opens a ledger in which the order A is due 100 minor units.
func withOrderDue(t *testing.T) *Store {
	t.Helper()
	s, err := Open(t.Context(), testenv.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	if _, err := s.Register("shop", "A", statemachine.Terms{Amount: 100, Currency: money.IDR}, Actor{Origin: FromShop}); err != nil {
		t.Fatal(err)
	}
	return s
}

func exceptionsWith(t *testing.T, s *Store, status string) int {
	t.Helper()
	list, err := s.Exceptions(t.Context(), ExceptionFilter{Merchants: []string{"shop"}, Status: status}, Page{})
	if err != nil {
		t.Fatal(err)
	}
	return len(list.Items)
}

func TestALostCallIsGrantedAgainOnlyWhereARepeatIsSafe(t *testing.T) {
	for name, c := range map[string]struct {
		gateway statemachine.Gateway
		again   bool
	}{
		"it refuses repeats":  {statemachine.Gateway{RefusesRepeats: true}, true},
		"it honours the key":  {statemachine.Gateway{KeyLasts: time.Hour}, true},
		"its key has expired": {statemachine.Gateway{KeyLasts: time.Millisecond}, false},
		"it promises nothing": {statemachine.Gateway{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := withOrderDue(t)
			claim := Claim{Merchant: "shop", Ref: "A", Key: "k", Source: "gateway", Lease: time.Millisecond, Gateway: c.gateway}
			first, err := s.Claim(claim)
			time.Sleep(5 * time.Millisecond)
			unknown, listErr := s.UnknownAttempts(t.Context(), time.Now(), Page{})
			if err := errors.Join(err, listErr); err != nil || len(unknown.Items) != 1 {
				t.Fatalf("%d unknown attempts: %v", len(unknown.Items), err)
			}
			if early, _ := s.Claim(claim); early.Granted {
				t.Fatal("granted again before the provider was asked")
			}
			if err := s.ReportAbsent(unknown.Items[0]); err != nil {
				t.Fatal(err)
			}
			second, err := s.Claim(claim)
			if second.Granted != c.again || second.Attempt.GatewayRef != first.Attempt.GatewayRef {
				t.Errorf("the second ruling is %+v, %v", second, err)
			}
			if open := exceptionsWith(t, s, ExceptionOpen); (open == 0) != c.again {
				t.Errorf("%d exceptions are open", open)
			}

			time.Sleep(5 * time.Millisecond)
			if err := s.ReportAbsent(unknown.Items[0]); err != nil {
				t.Fatal(err)
			}
			if third, _ := s.Claim(claim); third.Granted {
				t.Error("granted on an answer about the call before")
			}
		})
	}
}

func TestAnIgnoredPaymentOpensOnceAndClosesWhenTheOrderIsPaid(t *testing.T) {
	s := withOrderDue(t)
	for i, step := range []struct {
		id, ignore string
		open       int
	}{{"test", "test mode", 1}, {"test", "test mode", 1}, {"real", "", 0}, {"test", "test mode", 0}} {
		paid := statemachine.Observation{Ref: "A", IDs: []string{step.id}, Status: statemachine.Paid, Amount: 100, Currency: money.IDR}
		if _, err := s.Record(&Message{
			Source: &Source{Name: "gateway", Merchant: "shop"}, Origin: FromCallback, ReceivedAt: time.Now(),
			Body: fmt.Append(nil, i), Items: []Item{{Observation: paid, Ignore: step.ignore}},
		}); err != nil {
			t.Fatal(err)
		}
		if open := exceptionsWith(t, s, ExceptionOpen); open != step.open {
			t.Errorf("after callback %d, %d exceptions are open, want %d", i, open, step.open)
		}
	}
}
