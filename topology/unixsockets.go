package topology

import (
	"encoding/binary"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// unixConnections runs inside the host. A socket that was accepted has its listener's name, and its client none.
func unixConnections(h *Host) (list []Connection, err error) {
	sockets, err := Dump(unixSockets)
	names := map[uint32]string{}
	for _, s := range sockets {
		if s.name != "" && s.kind != unix.SOCK_DGRAM && s.inode != 0 {
			names[s.inode] = s.name
		}
	}
	for _, s := range sockets {
		if s.name == "" && names[s.peer] != "" {
			list = append(list, Connection{Host: h, ID: s.inode, Peer: s.peer, To: names[s.peer], Works: true})
		}
	}
	return list, err
}

type unixSocket struct {
	kind        uint8
	inode, peer uint32
	name        string
}

// unixSockets lists those of the calling thread's namespace. netlink.UnixSocketDiagInfo takes a socket's
// type for its family, and so ends its list at the first that is no stream.
func unixSockets() (list []unixSocket, err error) {
	const requestSize, headerSize = 24, 16 // of unix_diag_req and unix_diag_msg
	order := binary.NativeEndian
	request := nl.NewNetlinkRequest(nl.SOCK_DIAG_BY_FAMILY, unix.NLM_F_DUMP)
	request.RawData = make([]byte, requestSize)
	request.RawData[0] = unix.AF_UNIX
	order.PutUint32(request.RawData[4:], ^uint32(0)) // in any state
	order.PutUint32(request.RawData[12:], 1<<netlink.UNIX_DIAG_NAME|1<<netlink.UNIX_DIAG_PEER)
	messages, err := request.Execute(unix.NETLINK_SOCK_DIAG, nl.SOCK_DIAG_BY_FAMILY)
	for _, message := range messages {
		attributes, err := nl.ParseRouteAttrAsMap(message[headerSize:])
		if err != nil {
			return nil, err
		}
		s := unixSocket{kind: message[1], inode: order.Uint32(message[4:])}
		s.name = strings.ReplaceAll(strings.TrimRight(string(attributes[netlink.UNIX_DIAG_NAME].Value), "\x00"), "\x00", "@")
		if peer, found := attributes[netlink.UNIX_DIAG_PEER]; found {
			s.peer = order.Uint32(peer.Value)
		}
		list = append(list, s)
	}
	return list, err
}
