// Package ovs holds what the lab needs in order to run Open vSwitch truthfully.
package ovs

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
)

// Monitor follows what the lab must know of a switch's database.
type Monitor struct {
	conn    net.Conn
	replies chan struct{}
	closed  chan struct{}
}

// View is what a Monitor knows.
type View struct {
	// Links holds the kernel links that are ports.
	Links map[string]bool
	// Bridges holds each bridge's datapath_type.
	Bridges map[string]string
	// AwaitsFlows is set while flow-restore-wait is.
	AwaitsFlows bool
	// PortLeft is set if the latest change freed a port's number in the datapath.
	PortLeft bool
}

// row has the monitored columns of all tables.
type row struct {
	Name         string `json:"name"`
	Type         string `json:"type"`
	DatapathType string `json:"datapath_type"`
	OtherConfig  cell   `json:"other_config"`
	Index        cell   `json:"ifindex"`
}

// tables holds rows by table and id. In an update, a deleted row has no New.
type tables map[string]map[string]struct {
	New *row `json:"new"`
}

func (t tables) apply(update tables) {
	for table, rows := range update {
		if t[table] == nil {
			t[table] = rows
		}
		for id, change := range rows {
			if t[table][id] = change; change.New == nil {
				delete(t[table], id)
			}
		}
	}
}

// losesPort reports whether an update deletes an interface, or finds that its link has gone.
func (t tables) losesPort(update tables) bool {
	for id, change := range update["Interface"] {
		old := t["Interface"][id].New
		if old != nil && (change.New == nil || old.Index.number(0) > 0 && old.Index.text() != change.New.Index.text()) {
			return true
		}
	}
	return false
}

func (t tables) view() View {
	v := View{Links: map[string]bool{}, Bridges: map[string]string{}}
	for _, port := range t["Interface"] {
		if port.New.Type == "" || port.New.Type == "system" {
			v.Links[port.New.Name] = true
		}
	}
	for _, bridge := range t["Bridge"] {
		v.Bridges[bridge.New.Name] = bridge.New.DatapathType
	}
	for _, root := range t["Open_vSwitch"] {
		for pair := range slices.Chunk(root.New.OtherConfig, 2) {
			v.AwaitsFlows = v.AwaitsFlows || pair[0] == restoreWait && strings.EqualFold(pair[1], "true")
		}
	}
	return v
}

// The ifindex is monitored so that a link that is deleted or recreated causes an update.
const monitorRequest = `{"id":"monitor","method":"monitor","params":["Open_vSwitch",null,` +
	`{"Interface":{"columns":["name","type","ifindex"]},"Bridge":{"columns":["name","datapath_type"]},` +
	`"Open_vSwitch":{"columns":["other_config"]}}]}`

// NewMonitor takes over a connection to ovsdb-server, and calls changed at first and after each
// change, until the connection ends.
func NewMonitor(conn net.Conn, changed func(View)) *Monitor {
	m := &Monitor{conn: conn, replies: make(chan struct{}, 1), closed: make(chan struct{})}
	_, _ = io.WriteString(conn, monitorRequest) // if it fails, so does the read
	go m.read(changed)
	return m
}

func (m *Monitor) read(changed func(View)) {
	defer close(m.closed)
	defer m.conn.Close()
	known := tables{}
	for decoder := json.NewDecoder(m.conn); ; {
		var message struct {
			ID     string            `json:"id"`
			Method string            `json:"method"`
			Params []json.RawMessage `json:"params"`
			Result json.RawMessage   `json:"result"`
		}
		if decoder.Decode(&message) != nil {
			return
		}
		var update tables
		switch {
		case message.Method == "echo":
			_, _ = fmt.Fprintf(m.conn, `{"id":%q,"result":[],"error":null}`, message.ID)
			continue
		case message.ID == "sync":
			select {
			case m.replies <- struct{}{}:
			default:
			}
			continue
		case message.Method == "update" && len(message.Params) == 2:
			message.Result = message.Params[1]
		}
		if json.Unmarshal(message.Result, &update) != nil {
			return
		}
		left := known.losesPort(update)
		known.apply(update)
		view := known.view()
		view.PortLeft = left
		changed(view)
	}
}

// Sync returns once every change that was committed before the call has been passed on, or the
// server is gone. The server sends a client's updates before its next reply.
func (m *Monitor) Sync(ctx context.Context) error {
	_, _ = io.WriteString(m.conn, `{"id":"sync","method":"transact","params":["Open_vSwitch"]}`)
	select {
	case <-m.replies:
	case <-m.closed:
	case <-ctx.Done():
		return fmt.Errorf("ovsdb-server does not answer: %w", context.Cause(ctx))
	}
	return nil
}

// Close ends the monitor.
func (m *Monitor) Close() {
	_ = m.conn.Close()
	<-m.closed
}
