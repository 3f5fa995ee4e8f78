package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

const (
	viaMidtrans = `{"source":"midtrans","channel":"permata"}`
	// viaXendit names a source with no api_key, and so no look-ups.
	viaXendit = `{"source":"xendit"}`
)

func (d desk) claims(want, ref, key, body string, header ...string) view.Attempt {
	d.t.Helper()
	answer := d.gets(want, "POST", orderPath(ref)+"/attempts", body, append(header, "Idempotency-Key", key)...)
	return decode[view.Attempt](d.t, answer.body)
}

func (d desk) awaitClaim(want, ref, key, body string) (answer reply) {
	d.t.Helper()
	eventually(d.t, "the claim is answered "+want, func() bool {
		answer = d.ask("POST", orderPath(ref)+"/attempts", body, "Idempotency-Key", key)
		return verdictOf(d.t, answer) == want
	})
	return answer
}

func attemptPath(a view.Attempt) string {
	return fmt.Sprintf("%s/attempts/%d", orderPath(a.OrderRef), a.ID)
}

func TestAClaimIsGrantedOnceAndItsAnswerReplayed(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, midtransWith(shopWith(`attempt_lease = "1h"`), `ref_pattern = '^(.{3}).{21,}$'`))
	ref := "INV/2027/01#7 é " + strings.Repeat("x", 200)
	d.claims("404", ref, "k", viaMidtrans)
	d.due(ref, 100)
	d.due("B", 100)
	d.claims("400 Idempotency-Key", ref, "", viaMidtrans)
	d.claims("400 Idempotency-Key", ref, `"open`, viaMidtrans)
	d.claims("400 source", ref, "k", `{"source":"other-midtrans"}`)
	a := d.claims("201", ref, "k", viaMidtrans)
	equal(t, "plain names", regexp.MustCompile(`^[A-Z0-9]{24} [0-9a-f]{32}$`).MatchString(a.GatewayRef+" "+a.GatewayKey), true)

	d.kill()
	d.start()
	waiting := d.awaitClaim("409 in_progress", ref, `"k"`, `{ "channel": "permata", "replace": false, "source": "midtrans" }`)
	equal(t, "has Retry-After", waiting.header.Get("Retry-After") != "", true)
	d.claims("422 Idempotency-Key", ref, "k", viaXendit)
	d.claims("422 Idempotency-Key", "B", "k", viaMidtrans)
	d.claims("409 attempt_live", ref, "k2", viaMidtrans)

	d.gets("201", "PUT", orderPath(ref), `{"amount":1,"currency":"IDR"}`, asOther...)
	d.claims("201", ref, "k", `{"source":"other-midtrans"}`, asOther...)
	d.gets("404", "GET", attemptPath(a), "", asOther...)
	d.gets("404", "PUT", attemptPath(a)+"/result", `{"outcome":"rejected"}`, asOther...)

	d.gets("400 outcome", "PUT", attemptPath(a)+"/result", `{"outcome":"found"}`)
	d.gets("200", "PUT", attemptPath(a)+"/result", `{"outcome":"accepted","response":{"va":12345678901234567890,"a":"\u0000"}}`)
	d.gets("200", "PUT", attemptPath(a)+"/result", `{"response":{"a":"\u0000", "va":12345678901234567890},"outcome":"accepted"}`)
	d.gets("422 response", "PUT", attemptPath(a)+"/result", `{"outcome":"accepted","response":{}}`)
	d.gets("422 outcome", "PUT", attemptPath(a)+"/result", `{"outcome":"rejected"}`)
	equal(t, "replay", string(d.claims("200", ref, "k", viaMidtrans).Response), `{"va":12345678901234567890,"a":"\u0000"}`)

	d.send("other-midtrans", notice(a.GatewayRef, "theirs", statemachine.Paid, 100))
	equal(t, "after another merchant's callback", d.status(ref), "pending")
	d.send("midtrans", notice(a.GatewayRef, "t1", statemachine.Paid, 100))
	equal(t, "events", d.eventTypes(ref), "[order.paid]")
	d.claims("409 covered", ref, "k3", `{"source":"xendit","replace":true}`)
	equal(t, "payment", d.claims("200", ref, "k", viaMidtrans).Payment.ID, "t1")
}

func TestOfRacingClaimsOneIsGranted(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, shopWith(`attempt_lease = "1h"`))
	d.due("A", 100)
	var racers sync.WaitGroup
	var mu sync.Mutex
	statuses := map[int]int{}
	for i := range 40 {
		racers.Go(func() {
			status := d.call("POST", orderPath("A")+"/attempts", viaMidtrans, "Idempotency-Key", fmt.Sprint("k", i%4)).status
			mu.Lock()
			defer mu.Unlock()
			statuses[status]++
		})
	}
	racers.Wait()
	equal(t, "answers", statuses, "map[201:1 409:39]")
}

func TestAnAttemptEndsWhenRejectedExpiredOrReplaced(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, baseConfig)
	d.due("A", 100)
	d.gets("200", "PUT", attemptPath(d.claims("201", "A", "1", viaMidtrans))+"/result", `{"outcome":"rejected","response":"declined"}`)
	second := d.claims("201", "A", "2", viaMidtrans)
	d.send("midtrans", notice(second.GatewayRef, "t2", statemachine.Pending, 100))
	d.claims("409 attempt_live", "A", "3", viaMidtrans)
	d.send("midtrans", notice(second.GatewayRef, "t2", statemachine.Expired, 100))
	third := d.claims("201", "A", "3", viaMidtrans)
	d.claims("201", "A", "4", `{"source":"xendit","replace":true}`)

	d.send("midtrans", notice(third.GatewayRef+"-1767225600000", "t3", statemachine.Paid, 100))
	equal(t, "status after a replaced attempt is paid", d.status("A"), "paid")
	third = get[view.Attempt](d.node, attemptPath(third))
	equal(t, "the replaced attempt", []any{third.State, third.Replaced, third.Live}, "[found true false]")
}

func TestALostAnswerIsSettledByACallbackAResultOrAPerson(t *testing.T) {
	t.Parallel()
	d := serveDesk(t, shopWith(`attempt_lease = "100ms"`))
	attempts := map[string]view.Attempt{}
	for _, ref := range []string{"callback", "result", "person"} {
		d.due(ref, 100)
		attempts[ref] = d.claims("201", ref, ref, viaXendit)
		contains(t, d.awaitClaim("409 unknown", ref, ref, viaXendit).body, `"state":"unknown"`)
	}
	eventually(t, "each has an exception", func() bool { return len(d.exceptions()) == 3 })
	d.claims("409 attempt_live", "person", "new", viaXendit)

	d.send("xendit", notice(attempts["callback"].GatewayRef, "t1", statemachine.Paid, 100))
	d.gets("200", "PUT", attemptPath(attempts["result"])+"/result", `{"outcome":"accepted"}`)
	equal(t, "exceptions", d.openKinds(), "[unknown_outcome]")
	contains(t, d.run("exceptions", "resolve", fmt.Sprint(d.exceptions()[0].ID), "--note", "not in the dashboard"), "resolved")

	for ref, state := range map[string]string{"callback": "found", "result": "accepted", "person": "resolved"} {
		equal(t, ref, d.claims("200", ref, ref, viaXendit).State, state)
	}
	equal(t, "exceptions", d.openKinds(), "[]")
	d.claims("201", "person", "new", viaXendit)
}
