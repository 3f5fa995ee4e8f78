package main

import (
	"fmt"
	"strings"

	"github.com/sekali/sekali/internal/testenv"
)

// postgres measures one node and two on a server with its default settings, which shares the same cores.
func (r *run) postgres() {
	server := must(testenv.FindPostgres())
	defer server.Close()
	for nodes, work := range []string{"New callbacks on PostgreSQL, one node", "New callbacks on PostgreSQL, two nodes"} {
		var text string
		var drop func() error
		r.print(work, r.median(func() *process {
			if drop != nil {
				check(drop())
			}
			location, dropNext, err := server.CreateDatabase()
			check(err)
			text, drop = fmt.Sprintf("database = %q\n%s", location, sandbox()), dropNext
			return r.serve(r.folder(), text)
		}, func(p *process) result {
			addresses := []string{p.listen}
			for range nodes {
				other := r.serve(r.folder(), text)
				defer other.discard()
				addresses = append(addresses, other.listen)
			}
			return load(strings.Join(addresses, " "), midtransRequests(newNotices(r.callbacks)), "applied")
		}))
		check(drop())
	}
}
