package page

import "github.com/reconverge/reconverge/reports/history"

func endpointName(e history.Endpoint) string {
	if e.Host {
		return text(e.Node + " itself")
	}
	return text(e.Name + " on " + e.Node)
}

// kindName tells a path from the others between its two ends.
func kindName(p *history.Path) string { return text(string(p.Kind)) }
