package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sekali/sekali/internal/demo"
)

var stepListing = listing[demo.Step]{
	header: []any{"ORDER", "SOURCE", "WHAT HAPPENS", "OUTCOME"},
	row:    func(s demo.Step) []any { return []any{s.Ref, s.Source, s.What, s.Outcome} },
}

var demoOrderListing = listing[demo.Order]{
	header: []any{"ORDER", "STATUS", "DUE", "PAID", "TIMES FULFILLED"},
	row:    func(o demo.Order) []any { return []any{o.Ref, o.Status, o.Amount, o.AmountPaid, o.Fulfilled} },
}

func (a *app) demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run the real service between a fake gateway and a fake shop; needs no configuration or network",
		Args:  cobra.NoArgs,
	}
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		stage, err := demo.Start(command.Context(), "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, stage.Close()) }()
		story, err := stage.Play(command.Context())
		if err != nil {
			return err
		}
		return a.printStory(story)
	}
	return command
}

func (a *app) printStory(story demo.Story) error {
	if a.json {
		return a.printJSON(story)
	}
	fmt.Fprint(a.stdout, "Callbacks go over HTTP to the real service, on a scratch database:\n\n")
	err := stepListing.printTable(a.stdout, story.Steps, true)
	fmt.Fprintf(a.stdout, "\nThe shop failed %d of %d deliveries. It took %d events and skipped %d that came again:\n\n",
		story.Shop.Failed, story.Shop.Requests, story.Shop.Events, story.Shop.Repeats)
	err = errors.Join(err, demoOrderListing.printTable(a.stdout, story.Orders, true))
	for _, x := range story.Exceptions {
		fmt.Fprintf(a.stdout, "\nLeft for a person, %s on %s:\n  %s\n", x.Kind, cell(x.OrderRef), cell(x.Detail))
	}
	for _, f := range story.Findings {
		fmt.Fprintf(a.stdout, "\nFound in Midtrans's report, %s on %s:\n  %s\n", f.Kind, cell(f.OrderRef), cell(f.Detail))
	}
	return err
}
