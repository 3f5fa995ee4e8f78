package providers

// ProofSettings say how a generic source's callbacks prove themselves.
type ProofSettings struct {
	Type     string `toml:"type"`
	Header   string `toml:"header"`
	Prefix   string `toml:"prefix"`
	Hash     string `toml:"hash"`
	Encoding string `toml:"encoding"`
}

// FieldSettings say where a generic source's callbacks hold each fact: at the first of the paths that has a value.
type FieldSettings struct {
	Ref          []string `toml:"ref"`
	ID           []string `toml:"id"`
	Event        []string `toml:"event"`
	Status       []string `toml:"status"`
	Amount       []string `toml:"amount"`
	Total        []string `toml:"total"`
	Currency     []string `toml:"currency"`
	Channel      []string `toml:"channel"`
	PaidAt       []string `toml:"paid_at"`
	Mode         []string `toml:"mode"`
	RefundID     []string `toml:"refund_id"`
	RefundAmount []string `toml:"refund_amount"`
	RefundTotal  []string `toml:"refund_total"`
}

// ReplySettings are the success reply that a generic source wants.
type ReplySettings struct {
	Status      int    `toml:"status"`
	ContentType string `toml:"content_type"`
	Body        string `toml:"body"`
}
