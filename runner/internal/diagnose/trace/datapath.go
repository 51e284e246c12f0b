package trace

import (
	"cmp"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// term is a part of a list of datapath actions: a word, "name=value" or "name(terms)".
type term struct{ name, inside string }

// terms splits a list at the commas that are in no brackets.
func terms(list string) (found []term) {
	depth, start := 0, 0
	for i := range len(list) + 1 {
		switch {
		case i == len(list) || list[i] == ',' && depth == 0:
			text := strings.TrimSpace(list[start:i])
			start = i + 1
			switch at := strings.IndexAny(text, "(="); {
			case at < 0:
				found = append(found, term{name: text})
			case text[at] == '=':
				found = append(found, term{text[:at], text[at+1:]})
			default:
				found = append(found, term{text[:at], strings.TrimSuffix(text[at+1:], ")")})
			}
		case list[i] == '(' || list[i] == '{':
			depth++
		case list[i] == ')' || list[i] == '}':
			depth--
		}
	}
	return found
}

// get returns what the list has under a name.
func get(list, name string) string {
	for _, t := range terms(list) {
		if t.name == name {
			return t.inside
		}
	}
	return ""
}

// value is a field without its mask.
func value(list, name string) string {
	text, _, _ := strings.Cut(get(list, name), "/")
	return text
}

func integer(list, name string, old int) int {
	if n, err := strconv.Atoi(value(list, name)); err == nil {
		return n
	}
	return old
}

func address(list, name string, old netip.Addr) netip.Addr {
	parsed, _ := netip.ParseAddr(value(list, name))
	return cmp.Or(parsed, old)
}

// output is a packet that leaves by a port of the datapath.
type output struct {
	port int
	packet
}

// effect is what datapath actions do with a packet.
type effect struct {
	outputs []output
	// resumed holds the packets that come round again, by the id of the recirculation.
	resumed map[string]packet
	// beyond says where else the packet goes, which no trace can follow.
	beyond string
}

const maxNesting = 16

func (e *effect) apply(actions string, p packet, depth int) {
	if depth > maxNesting {
		return
	}
	for _, action := range terms(actions) {
		switch action.name {
		case "clone":
			e.apply(action.inside, p, depth+1)
		case "check_pkt_len":
			branch := "le"
			if p.size > integer(action.inside, "size", 0) {
				branch = "gt"
			}
			e.apply(get(action.inside, branch), p, depth+1)
		case "set":
			p.set(terms(action.inside)[0])
		case "push_vlan":
			p.vlan = integer(action.inside, "vid", 0)
		case "pop_vlan":
			p.vlan = 0
		case "tnl_push":
			p.tunnel = pushed(get(action.inside, "header"))
		case "recirc":
			e.resumed[action.inside] = p
		case "ct":
			if strings.Contains(get(action.inside, "nat"), "=") { // one without a range leaves the addresses alone
				e.beyond = "conntrack translates its address"
			}
		case "userspace":
			if get(action.inside, "controller") != "" {
				e.beyond = "a flow hands it to the controller"
			}
		default:
			if port, err := strconv.Atoi(action.name); err == nil {
				e.outputs = append(e.outputs, output{port, p})
			}
		}
	}
}

func (p *packet) set(header term) {
	switch fields := header.inside; header.name {
	case "eth":
		p.srcMAC, p.dstMAC = cmp.Or(value(fields, "src"), p.srcMAC), cmp.Or(value(fields, "dst"), p.dstMAC)
	case "ipv4":
		p.src, p.dst, p.ttl = address(fields, "src", p.src), address(fields, "dst", p.dst), integer(fields, "ttl", p.ttl)
	case udp, tcp:
		p.srcPort, p.dstPort = integer(fields, "src", p.srcPort), integer(fields, "dst", p.dstPort)
	case icmp:
		p.reply = p.reply || value(fields, "type") == "0"
	case arp:
		p.src, p.dst = address(fields, "sip", p.src), address(fields, "tip", p.dst)
		p.sender, p.target = cmp.Or(value(fields, "sha"), p.sender), cmp.Or(value(fields, "tha"), p.target)
		p.reply = p.reply || value(fields, "op") == "2"
	case "tunnel":
		p.tunnel = tunnel{
			src: address(fields, "src", netip.Addr{}), dst: address(fields, "dst", netip.Addr{}),
			key: cmp.Or(value(fields, "tun_id"), "0"), options: get(fields, "geneve"),
		}
	}
}

// pushed reads the header that the userspace datapath builds.
func pushed(header string) tunnel {
	ip := get(header, "ipv4")
	t := tunnel{src: address(ip, "src", netip.Addr{}), dst: address(ip, "dst", netip.Addr{}), dstMAC: value(get(header, "eth"), "dst")}
	for _, kind := range []string{"vxlan", "geneve", "gre"} {
		if fields := get(header, kind); fields != "" {
			t.kind, t.key, t.options = kind, cmp.Or(value(fields, "vni"), value(fields, "key"), "0"), get(fields, "options")
		}
	}
	return t
}

// datapathPort is a line of dpif/show.
type datapathPort struct {
	name   string
	number int
	// kind is such as "system" or "vxlan". Tunnel ports of one kind share a number.
	kind string
}

var portLine = regexp.MustCompile(`(?m)^\s+(\S+) \d+/(\d+):(?: \((\w+))?`)

// parsePorts leaves out the lab's spare tunnels, which listen on other UDP ports than the implementation's.
func parsePorts(text string) (ports []datapathPort) {
	for _, parts := range portLine.FindAllStringSubmatch(text, -1) {
		if number, err := strconv.Atoi(parts[2]); err == nil && !strings.HasPrefix(parts[1], "spare-") {
			ports = append(ports, datapathPort{parts[1], number, parts[3]})
		}
	}
	return ports
}

func isTunnel(kind string) bool {
	return kind == "vxlan" || kind == "geneve" || kind == "gre" || kind == "stt"
}
