package catalog_test

import (
	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/internal/testenv"
)

var snapKeys = [2]testenv.KeyPair{testenv.NewKeyPair(), testenv.NewKeyPair()}

// snapWithSecret is a source that issues tokens, so that the sender's are checked too.
func snapWithSecret(dialect string) subject {
	return subject{
		kind:     "snap",
		settings: providers.Settings{Dialect: dialect, MerchantID: "M-1", PublicKeys: []string{snapKeys[0].Public}},
		keys:     map[string]string{"dialect": dialect, "merchant_id": "M-1"},
	}
}

func snapWithRSA(dialect string) subject {
	s := snapWithSecret(dialect)
	s.secrets, s.secretAs = [2]string{snapKeys[0].Private, snapKeys[1].Private}, "provider_private_key"
	publicHalf := map[string]string{snapKeys[0].Private: snapKeys[0].Public, snapKeys[1].Private: snapKeys[1].Public}
	s.trust = func(settings *providers.Settings, secrets []string) {
		settings.PublicKeys = nil
		for _, secret := range secrets {
			settings.PublicKeys = append(settings.PublicKeys, publicHalf[secret])
		}
	}
	return s
}
