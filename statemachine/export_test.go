package statemachine

// Tell lets the property test, which must sit outside the package, drive an order.
func Tell(order Order, history []Observation) (end Order, payments []*Payment, events []Event, outcome string) {
	s := tell(order, history...)
	return s.order, s.payments, s.events, s.outcome()
}
