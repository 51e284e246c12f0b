package judge

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/diagnose/flow"
)

// inventory lists all that a host keeps until someone deletes it. What ages out is left out.
func inventory(host *history.HostState) (entries []history.Entry) {
	add := func(kind string, words ...string) {
		entries = append(entries, history.Entry{Kind: kind, Text: strings.Join(strings.Fields(strings.Join(words, " ")), " ")})
	}
	for _, bridge := range host.Bridges {
		for _, port := range bridge.Ports {
			add("port", port.Name, labelled("to", port.Options["remote_ip"]), "on", bridge.Name)
		}
		for _, f := range flow.Programmed(bridge.Flows) {
			add("flow", f.String(), "on", bridge.Name)
		}
		for _, group := range bridge.Groups {
			add("group", group, "on", bridge.Name)
		}
	}
	for _, link := range host.Links {
		add("link", link.Name, labelled("to", link.Remote))
		for _, address := range slices.Concat(link.Addresses, link.Addresses6) {
			add("address", address, "on", link.Name)
		}
	}
	for _, route := range slices.Concat(host.Routes, host.Routes6) {
		add("route", route.To, labelled("via", route.Via), labelled("dev", route.Link))
	}
	for _, neighbour := range host.Neighbours {
		if neighbour.Permanent {
			add("neighbour entry", neighbour.Address, neighbour.MAC, "on", neighbour.Link)
		}
	}
	return append(entries, host.Entries...)
}

func labelled(word, value string) string {
	if value == "" {
		return ""
	}
	return word + " " + value
}

var addressPattern = regexp.MustCompile(`\b(?:[0-9a-f]{4}(?::[0-9a-f]{1,4})*::[0-9a-f:]*(?:/[0-9a-f:]+)?|\d+\.\d+\.\d+\.\d+(?:/[\d.]+)?|(?:[0-9a-f]{2}:){5}[0-9a-f]{2}/?|0x[0-9a-f]{7,12}\b/?)`)

// named lists the single IP and MAC addresses in a text, also those that a flow loads as numbers.
func named(text string) (addresses []string) {
	for _, word := range addressPattern.FindAllString(text, -1) {
		word = strings.TrimSuffix(word, "/128")
		if !strings.Contains(word, ":") {
			word = strings.TrimSuffix(word, "/32")
		}
		switch n, err := strconv.ParseUint(word, 0, 48); {
		case strings.Contains(word, "/"):
		case err != nil:
			addresses = append(addresses, word)
		case n>>32 == 0:
			addresses = append(addresses, netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(n)))).String())
		default:
			addresses = append(addresses, net.HardwareAddr(binary.BigEndian.AppendUint64(nil, n)[2:]).String())
		}
	}
	return addresses
}

// describeEntry is short enough for a reason.
func describeEntry(e history.Entry) string {
	const longest = 140
	if len(e.Text) > longest {
		e.Text = e.Text[:longest] + "…"
	}
	return fmt.Sprintf("the %s %s", e.Kind, e.Text)
}
