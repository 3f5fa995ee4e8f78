package cli

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/callbacks/providers/generic"
	"github.com/sekali/sekali/fixtures"
	"github.com/sekali/sekali/internal/config"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

// A sample is the callback that send's flags describe.
type sample struct {
	fixtures.Notice
	source, amount, refund, currency, url, signingKey string
}

func (a *app) sendCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "send [SOURCE]",
		Short:   "Post a correctly signed sample callback to a sandbox source",
		Example: "  sekali send midtrans --ref INV-1 --amount 150000 --status paid",
		Args:    cobra.MaximumNArgs(1),
	}
	s := sample{Notice: fixtures.Notice{Status: statemachine.Paid}}
	flags := command.Flags()
	flags.StringVar(&s.source, "source", "", "the source, where there are several")
	flags.StringVar(&s.Ref, "ref", "", "the order `reference` (default a new one)")
	flags.StringVar(&s.PaymentID, "payment", "", "the payment's `id` (default one made from the reference, so a repeat is a duplicate)")
	flags.StringVar(&s.amount, "amount", "150000", "the payment's amount")
	flags.StringVar(&s.currency, "currency", "", "its currency (default the source's own, or IDR)")
	flags.StringVar(&s.refund, "refund", "", "with --status refunded, the `amount` refunded (default all)")
	flags.StringVar(&s.url, "url", "", "where sekali listens (default from listen)")
	flags.StringVar(&s.signingKey, "signing-key", "", "for a provider that signs with RSA, a `file` holding the private half of one of public_keys")
	choiceFlag(command, &s.Status, "status", "what it says", statemachine.Pending, statemachine.Paid, statemachine.Failed,
		statemachine.Authorized, statemachine.Expired, statemachine.Cancelled, statemachine.Reversed, statemachine.Refunded)
	choiceFlag(command, &s.Channel, "channel", "how it was paid", fixtures.QRIS, fixtures.VirtualAccount, fixtures.Card)
	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, err := config.Load(a.configPath, config.WithSecrets)
		if err != nil {
			return err
		}
		if len(args) > 0 {
			s.source = args[0]
		}
		source, err := sourceNamed(cfg, s.source)
		if err != nil {
			return err
		}
		callback, err := s.sign(source)
		if err != nil {
			return err
		}
		url := strings.TrimRight(cmp.Or(s.url, cfg.ListenURL()), "/") + source.Path()
		status, outcome, err := callback.Post(command.Context(), url)
		if err != nil {
			return fmt.Errorf("%w; is `sekali serve` running?", err)
		}
		if status != http.StatusOK {
			return fmt.Errorf("the callback was answered %d %s; the server's log says why", status, outcome)
		}
		return a.say(map[string]any{"ref": s.Ref, "payment": s.PaymentID, "status": status, "outcome": outcome},
			"Sent %s for order %s to %s: %s.", s.Status, printable(s.Ref), source.Name, printable(outcome))
	}
	return command
}

func (s *sample) sign(source *config.Source) (callback fixtures.Callback, err error) {
	if source.Production() {
		return callback, fmt.Errorf("%s is a production source, where a sample would be taken for real money", source.Name)
	}
	s.currency = cmp.Or(s.currency, source.Currency, string(money.IDR))
	if err := s.complete(); err != nil {
		return callback, err
	}
	account := fixtures.Account{Path: cmp.Or(source.PublicPath, source.Path()), Keys: source.Texts()}
	if source.ProviderName == generic.Kind.Name {
		account.Keys = generic.SampleKeys(source.Settings)
	}
	if len(source.Secrets) > 0 {
		account.Secret = source.Secrets[0]
	}
	if s.signingKey != "" {
		key, err := os.ReadFile(s.signingKey)
		if err != nil {
			return callback, err
		}
		account.Keys["provider_private_key"] = string(key)
	}
	if callback, err = fixtures.Senders[source.ProviderName](account, s.Notice); err != nil {
		return callback, fmt.Errorf("a %s sample for %s: %w", s.Status, source.Name, err)
	}
	return callback, nil
}

func (s *sample) complete() (err error) {
	s.At = time.Now()
	s.Ref = cmp.Or(s.Ref, "SAMPLE-"+rand.Text()[:8])
	s.PaymentID = cmp.Or(s.PaymentID, fmt.Sprintf("sample-%.8x", sha256.Sum256([]byte(s.Ref))))
	if s.Currency, err = money.ParseCurrency(s.currency); err != nil {
		return fmt.Errorf("--currency: %w", err)
	}
	if s.Amount, err = money.Parse(s.amount, s.Currency); err != nil {
		return fmt.Errorf("--amount: %w", err)
	}
	if s.Status == statemachine.Refunded {
		refund, err := money.Parse(cmp.Or(s.refund, s.amount), s.Currency)
		if err != nil {
			return fmt.Errorf("--refund: %w", err)
		}
		s.Refunds = []money.Amount{refund}
	}
	return nil
}
