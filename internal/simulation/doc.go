// Package simulation holds a seeded test of the whole service under faults. It invents orders and their payments at
// every provider, sends the callbacks repeated, shuffled, at once or not at all, fails commits, restarts the service and
// makes the shop flaky, and then holds the ledger and the shop against a model that shares no rule with statemachine.
//
//	go test ./internal/simulation -v -seed 7 -callbacks 1000000 -timeout 0
//
// The seed fixes the orders, the order of the steps and the places of the faults. How concurrent steps interleave is
// left to the machine, so a failure that rests on a race may take several runs to show again.
package simulation
