// Package catalog is the one list of the providers that sekali speaks.
package catalog

import (
	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/callbacks/providers/adyen"
	"github.com/sekali/sekali/callbacks/providers/doku"
	"github.com/sekali/sekali/callbacks/providers/duitku"
	"github.com/sekali/sekali/callbacks/providers/generic"
	"github.com/sekali/sekali/callbacks/providers/midtrans"
	"github.com/sekali/sekali/callbacks/providers/snap"
	"github.com/sekali/sekali/callbacks/providers/stripe"
	"github.com/sekali/sekali/callbacks/providers/tripay"
	"github.com/sekali/sekali/callbacks/providers/xendit"
)

// Kinds lists the providers.
var Kinds = []providers.Kind{
	midtrans.Kind,
	xendit.Kind,
	snap.Kind,
	stripe.Kind,
	adyen.Kind,
	doku.Kind,
	duitku.Kind,
	tripay.Kind,
	generic.Kind,
}

// Find returns the provider that a source's provider key names.
func Find(name string) (providers.Kind, bool) {
	for _, kind := range Kinds {
		if kind.Name == name {
			return kind, true
		}
	}
	return providers.Kind{}, false
}
