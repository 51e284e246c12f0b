package known

import "testing"

func TestOnlyANarrowAndSureEntryForetellsAFailure(t *testing.T) {
	for keys, want := range map[string]bool{
		"scenario: explore/*reboot*, impl: l2pop, step: reboot":                         true,
		"scenario: explore/*reboot*, impl: 'l2pop,tunnel=vxlan', step: [kill, reboot]":  true,
		"scenario: explore/*reboot*, impl: 'l2pop,tunnel=gre', step: reboot":            false,
		"scenario: explore/*reboot*, impl: l2pop, step: kill":                           false,
		"scenario: explore/*reboot*, impl: l2pop":                                       false,
		"scenario: explore/*reboot+burst*, impl: l2pop, step: reboot":                   false,
		"scenario: explore/*, impl: l2pop, step: reboot":                                false,
		"scenario: explore/*reboot*, impl: l2pop, step: reboot, intermittent: true":     false,
		"scenario: explore/*reboot*, impl: l2pop, step: reboot, expires: 2030-06-14":    false,
		"scenario: explore/*reboot*, impl: l2pop, step: reboot, versions: {agent: 1.2}": false,
	} {
		got := must(parse("issues: [{reason: slow, invariant: converge, "+keys+"}]")).Expects("explore/reboot", "l2pop", []string{"reboot"})
		if (len(got) > 0) != want || want && got[0] != (Expected{"converge", "slow"}) {
			t.Errorf("%s: got %+v", keys, got)
		}
	}
}
