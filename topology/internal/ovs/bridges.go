package ovs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Bridge is an OVS bridge.
type Bridge struct {
	Name  string
	Ports []Port
	Flows []string
}

// Port is an interface of a bridge.
type Port struct {
	Name string
	// Number is its OpenFlow port, or -1 if OVS could not open it.
	Number  int
	Type    string
	Tag     int
	Options map[string]string
}

// listRequest reads the three tables in one transaction.
const listRequest = `{"id":"list","method":"transact","params":["Open_vSwitch",` +
	`{"op":"select","table":"Bridge","where":[],"columns":["name","ports"]},` +
	`{"op":"select","table":"Port","where":[],"columns":["_uuid","interfaces","tag"]},` +
	`{"op":"select","table":"Interface","where":[],"columns":["_uuid","name","ofport","type","options"]}]}`

// listedRow has the listed columns of all tables.
type listedRow struct {
	ID                                      cell `json:"_uuid"`
	Name, Type                              string
	Ports, Interfaces, Tag, OFPort, Options cell
}

// cell is a value of OVSDB, flattened: an atom, the members of a set, or a map's keys and values in turn.
type cell []string

func (c *cell) UnmarshalJSON(data []byte) error {
	var tagged []json.RawMessage
	if json.Unmarshal(data, &tagged) != nil || len(tagged) != 2 {
		text := string(data)
		_ = json.Unmarshal(data, &text) // a number stays as it is written
		*c = append(*c, text)
		return nil
	}
	switch string(tagged[0]) {
	case `"set"`:
		var members []cell
		err := json.Unmarshal(tagged[1], &members)
		*c = slices.Concat(members...)
		return err
	case `"map"`:
		var pairs [][2]cell
		err := json.Unmarshal(tagged[1], &pairs)
		for _, pair := range pairs {
			*c = append(*c, pair[0].text(), pair[1].text())
		}
		return err
	default:
		return c.UnmarshalJSON(tagged[1])
	}
}

func (c cell) text() string { return strings.Join(c, ",") }

func (c cell) number(missing int) int {
	_, _ = fmt.Sscan(c.text(), &missing)
	return missing
}

// ListBridges asks ovsdb-server for the bridges, without their flows, and leaves out the lab's own.
func ListBridges(server io.ReadWriter) ([]Bridge, error) {
	var reply struct {
		Result []struct {
			Rows  []listedRow
			Error string
		}
		Error json.RawMessage
	}
	if _, err := io.WriteString(server, listRequest); err != nil {
		return nil, err
	}
	if err := json.NewDecoder(server).Decode(&reply); err != nil {
		return nil, err
	}
	for _, result := range reply.Result {
		if result.Error != "" {
			return nil, errors.New(result.Error)
		}
	}
	if len(reply.Result) != 3 {
		return nil, fmt.Errorf("the answer has no tables, and the error %s", reply.Error)
	}
	return joinBridges(reply.Result[0].Rows, reply.Result[1].Rows, reply.Result[2].Rows), nil
}

func joinBridges(bridgeRows, portRows, interfaceRows []listedRow) (bridges []Bridge) {
	byID := map[string]Port{}
	for _, row := range interfaceRows {
		port := Port{Name: row.Name, Number: row.OFPort.number(-1), Type: row.Type, Options: map[string]string{}}
		for i := 0; i+1 < len(row.Options); i += 2 {
			port.Options[row.Options[i]] = row.Options[i+1]
		}
		byID[row.ID.text()] = port
	}
	members := map[string][]Port{}
	for _, row := range portRows {
		for _, id := range row.Interfaces {
			port := byID[id]
			port.Tag = row.Tag.number(0)
			members[row.ID.text()] = append(members[row.ID.text()], port)
		}
	}
	for _, row := range bridgeRows {
		bridge := Bridge{Name: row.Name}
		for _, id := range row.Ports {
			bridge.Ports = append(bridge.Ports, members[id]...)
		}
		slices.SortFunc(bridge.Ports, func(a, b Port) int { return cmp.Compare(a.Name, b.Name) })
		if bridge.Name != UnderlayBridge {
			bridges = append(bridges, bridge)
		}
	}
	slices.SortFunc(bridges, func(a, b Bridge) int { return cmp.Compare(a.Name, b.Name) })
	return bridges
}

// OpenFlow is the start of an ovs-ofctl command that works whichever versions a bridge allows.
func OpenFlow(args ...string) []string {
	return append([]string{"ovs-ofctl", "-O", "OpenFlow10,OpenFlow11,OpenFlow12,OpenFlow13,OpenFlow14,OpenFlow15"}, args...)
}

// DumpFlows is the command whose output ParseFlows reads.
func DumpFlows(bridge string) []string {
	return OpenFlow("--no-stats", "--no-names", "dump-flows", bridge)
}

// ParseFlows returns one flow per line of a dump.
func ParseFlows(output []byte) []string {
	var flows []string
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, "actions=") {
			flows = append(flows, strings.TrimSpace(line))
		}
	}
	return flows
}
