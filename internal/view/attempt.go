package view

import (
	"encoding/json"
	"time"

	"github.com/sekali/sekali/statemachine"
)

// An Attempt is a claim on a gateway call, as users see it.
type Attempt struct {
	ID         int64                     `json:"id,string"`
	OrderRef   string                    `json:"order_ref"`
	State      statemachine.AttemptState `json:"state"`
	Live       bool                      `json:"live"`
	Replaced   bool                      `json:"replaced"`
	Source     string                    `json:"source"`
	Channel    *string                   `json:"channel"`
	GatewayRef string                    `json:"gateway_ref"`
	GatewayKey string                    `json:"gateway_key"`
	CreatedAt  time.Time                 `json:"created_at"`
	LeaseUntil time.Time                 `json:"lease_until"`
	// Response is the gateway's answer as the shop stored it, or null.
	Response json.RawMessage `json:"response"`
	// Payment is the latest one under GatewayRef, or null.
	Payment *Payment `json:"payment"`
}

// A FoundPayment is a payment with the order that it is on.
type FoundPayment struct {
	Merchant string `json:"merchant"`
	OrderRef string `json:"order_ref"`
	Payment
}
