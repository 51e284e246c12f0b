package suites_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
)

func TestAFailoverIsReportedWithItsOutage(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(readFile(t, "../docs/offers.md"))[1]
	o := results(t, "run", writeFile(t, "floating-ip.yaml", example), "--impl", "ovn-ha")
	if o.expect(t, 0, "1 passed"); o.result.Runs[0].OutageMS == 0 || strings.Count(example, "\n") > 15 {
		t.Errorf("the manual's scenario is too long, or saw no outage:\n%s", o.output)
	}
}

func TestOVNHAKeepsWhatItOffers(t *testing.T) {
	onlyInFull(t)
	// On Debian 12, a wrong cached flow of OVS keeps a few of so many scenarios from being judged.
	gate(t, "ovn-ha,root="+debian13(t), "--label-filter", "gateway || nat || service || policy || ipv6 || dhcp || quorum || smoke")
	results(t, "run", "workload/migrate", "--impl", "ovn-ha").expect(t, 0, "1 passed", "outage")
	results(t, "run", "gateway/uplink-lost", "--impl", "ovn-ha,uplink=watched").expect(t, 0, "1 passed")
}

func TestEachDefectOfAnOfferIsCaught(t *testing.T) {
	onlyInFull(t)
	says := map[string]string{
		"bfd-off":             "the gateway gateway-1",
		"gateway-flushes":     "hitless",
		"claims-on-start":     "hitless",
		"no-need-to-frag":     "(only tcp-bulk)",
		"secure-uplink":       "the gateway gateway-1 sends nothing",
		"nat-kept":            "172.24.200.1",
		"nat-collected":       "without SNAT",
		"no-ct-flush":         "the service first",
		"vip-kept":            "it has the old rule",
		"no-probe":            `after "heal"`,
		"normal-at-start":     "which must not get it",
		"rules-written-once":  "without SNAT",
		"dhcp-collected":      "does not renew the lease",
		"source-deletes-port": "guest",
		"first-address-only":  "only IPv6 is down",
		"one-remote":          "still down",
		"first-founds":        "after-workload-add on control-1",
		"waits-for-first":     "southbound",
		"lock-kept":           "still down",
		"no-state-reset":      "node-3 has gone",
		"certificates-copied": "no connection to southbound lasts",
		"control-first":       "still down",
		"new-node-ipv4-only":  "in IPv4, and none in IPv6",
	}
	for _, builtin := range fixtures.Builtins() {
		if builtin.Name != "ovn-ha" && builtin.Name != "cni" {
			continue
		}
		for _, defect := range builtin.Defects {
			t.Run(defect.Name, func(t *testing.T) {
				args := append([]string{"run", "--impl", builtin.Name + ",defect=" + defect.Name}, defect.CaughtBy...)
				if labelled(defect.CaughtBy[0], "upgrade") {
					args = append(args, "--upgrade-to", "root="+debian13(t))
				}
				o := results(t, args...)
				o.expect(t, 1)
				for _, run := range o.result.Runs {
					if lines := strings.Join(run.Lines(), "\n"); run.Verdict != reports.Fail || says[defect.Name] == "" || !strings.Contains(lines, says[defect.Name]) {
						t.Errorf("want a failure with %q, got:\n%s", says[defect.Name], lines)
					}
				}
			})
		}
	}
}

func TestWhatTheOffersMustNotGetAwayWith(t *testing.T) {
	onlyInFull(t)
	const rule = `ovn-nbctl --wait=hv set ACL $(ovn-nbctl --bare --columns=_uuid,match list ACL | grep -B1 udp.dst | head -1) action=`
	expectRulings(t, "ovn-ha", twoEach, map[string]ruling{
		"lapse":         {"", "command: {on: control, for: 200ms, run: '" + rule + "allow', undo: '" + rule + "drop'}, converge", reports.Fail, "which must not get it"},
		"no-gateway":    {"", "power-off: {on: gateways}, hitless", reports.Fail, "every path to and from the outside"},
		"no-snat":       {"defect: nat-collected", "command: {on: control, for: 200ms, run: ovn-nbctl --wait=hv lr-nat-del tenant-1 snat, undo: ovn-nbctl lr-nat-add tenant-1 snat 172.24.100.1 10.0.0.0/8}, converge", reports.Fail, "with its private source"},
		"stale-mac":     {"", "command: {on: control, run: 'ovn-nbctl remove Logical_Switch_Port to-tenant-1-out options nat-addresses -- set Logical_Router_Port tenant-1-out mac=\\\"02:78:01:00:00:99\\\"'}, converge: {within: 3s}", reports.Fail, "from the outside"},
		"every-step":    {"", "give-address: {name: b, to: w1}, add-service: {name: c, backends: peer}, deny: {from: w1, to: w3}, converge, allow: {from: w1, to: w3}, take-address: b, converge", reports.Pass, ""},
		"down-for-good": {"", "command: ip link set eth0 down, down: {paths: {classes: [cross]}}, converge: {paths: {classes: [local]}}", reports.Pass, ""},
	})
}

func TestWhatGuestsAndIPv6MustNotGetAwayWith(t *testing.T) {
	onlyInFull(t)
	// Cached flows would let packets by for a moment, and a request that is tracked as a reply for good.
	acl := func(match string) string {
		return `command: {on: control, run: 'ovn-nbctl --wait=hv acl-add tenant-1 from-lport 2000 "` + match + `" drop'}, ` +
			"command: {on: node, run: ovs-appctl revalidator/purge && ovs-appctl dpctl/flush-conntrack}"
	}
	const dual, leased = `ipv6: "on"`, `dhcp: "on"`
	expectRulings(t, "ovn", twoEach, map[string]ruling{
		"no-discovery": {dual, `command: {run: 'ovs-ofctl add-flow br-int priority=999,icmp6,icmp_type=135,actions=drop'}, converge: {within: 2s}`, reports.Fail, "only IPv6 is down"},
		"rule-of-one":  {dual, `command: {on: control, run: 'ovn-nbctl destroy Port_Group rule_w1_w2_udp_7474_6'}, converge`, reports.Fail, "in IPv6 arrived at w2"},
		"no-lease":     {leased, acl("udp.dst == 67") + ", add-workload, converge: {within: 2s}", reports.Fail, "DHCP has not given w5"},
		"no-renewal":   {leased, acl("udp.dst == 67") + ", renew, converge", reports.Fail, "did not answer"},
		"wrong-name":   {leased, `command: {on: control, run: 'ovn-nbctl set DNS $(ovn-nbctl --bare --columns=_uuid list DNS) records:w1-1.lab.test=10.3.0.99'}, converge: {within: 2s}`, reports.Fail, "that w1-1.lab.test is 10.3.0.10"},
		"all-at-once":  {dual + ", " + leased + ", underlay: ipv6", "migrate: {name: w2}, renew: {on: peer}, converge, blackhole: {for: 1s}, converge", reports.Pass, ""},
	})
}
