package db

// A tally holds counts that are only shown to people, and so need not be synced before a reply.
type tally struct {
	// repeats counts how often each stored callback came again.
	repeats map[int64]int
}

func (c *tally) empty() bool { return len(c.repeats) == 0 }

func (c *tally) repeat(callbackID int64, times int) {
	if callbackID == 0 {
		return
	}
	if c.repeats == nil {
		c.repeats = map[int64]int{}
	}
	c.repeats[callbackID] += times
}

func (c *tally) add(more tally) {
	for id, times := range more.repeats {
		c.repeat(id, times)
	}
}

func (c *tally) write(t *tx) error {
	for id, times := range c.repeats {
		t.later(`UPDATE callbacks SET repeats = repeats + ? WHERE id IN (...)`, times, id)
	}
	return nil
}
