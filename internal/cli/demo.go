package cli

import (
	"context"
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
	serve := command.Flags().Bool("serve", false, "add a week of made-up orders, and leave the console running")
	port := command.Flags().Uint16("port", 0, "with --serve, the console's port on 127.0.0.1 (default any free one)")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		stage, err := demo.Start(command.Context(), fmt.Sprintf("127.0.0.1:%d", *port))
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, stage.Close()) }()
		story, err := stage.Play(command.Context())
		if err != nil {
			return err
		}
		if !*serve {
			return a.printStory(story)
		}
		return a.serveDemo(command.Context(), stage)
	}
	return command
}

func (a *app) serveDemo(ctx context.Context, stage *demo.Stage) error {
	if err := stage.FillWeek(ctx); err != nil {
		return err
	}
	err := a.say(map[string]string{"url": stage.AdminURL(), "operator": demo.Operator, "token": stage.Token},
		"The console is at %s with a made-up week of orders.\n  Name:  %s\n  Token: %s\nThe token also opens the API. Ctrl-C stops it and removes the data.",
		stage.AdminURL(), demo.Operator, stage.Token)
	<-ctx.Done()
	return err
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
