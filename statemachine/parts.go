package statemachine

import "slices"

// Counted returns the captures, refunds and disputes that count, which is Parts less two things that only look like one.
// They are worked out here and not in the fold, so that the order of arrival cannot matter.
func (p *Payment) Counted() []Part {
	return p.withoutRelease(p.joinUnnamedDispute())
}

// joinUnnamedDispute takes a dispute that is reported under the payment's own id for a step of one with an id of its
// own, if there is such a one: the first of the same amount, or else the first.
func (p *Payment) joinUnnamedDispute() []Part {
	at, found := p.findPart(Part{Kind: Dispute, ID: p.ID})
	if !found {
		return p.Parts
	}
	step, others := p.Parts[at], slices.Delete(slices.Clone(p.Parts), at, at+1)
	named := slices.IndexFunc(others, func(part Part) bool { return part.Kind == Dispute && part.Amount == step.Amount })
	if named < 0 {
		named = slices.IndexFunc(others, func(part Part) bool { return part.Kind == Dispute })
	}
	if named < 0 {
		return p.Parts
	}
	if step.rank() > others[named].rank() {
		step.ID = others[named].ID
		others[named] = step
	}
	return others
}

// withoutRelease drops the one refund that stands for the Released amount.
func (p *Payment) withoutRelease(parts []Part) []Part {
	if p.Released == 0 {
		return parts
	}
	at := slices.IndexFunc(parts, func(part Part) bool {
		return part.Kind == Refund && part.State == PartSucceeded && part.Amount == p.Released
	})
	if at < 0 {
		return parts
	}
	return slices.Delete(slices.Clone(parts), at, at+1)
}
