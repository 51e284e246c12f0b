package scenariofile

import (
	"strings"
	"testing"
)

func TestAWrongStepOfAnOfferGetsItsLineAndCause(t *testing.T) {
	for step, want := range map[string]string{
		"take-address: second":                       `unknown public address "second"`,
		"move-address: web":                          `"web"`,
		"set-backends: {name: frist, backends: w1}":  `unknown service "frist"`,
		"add-service: {name: first, backends: peer}": `there is a service "first" already`,
		"give-address: {name: outside, to: w1}":      `"outside" cannot be its name`,
		"deny: {from: w1, to: w2, port: 7471}":       "the other probes' port",
		"deny: {from: w1, to: node-9}":               "there is no node-9",
		"migrate: {name: wbe}":                       `unknown workload "wbe"`,
		"migrate: {to: node-9}":                      "there is no node-9",
		"renew: {name: wbe}":                         `unknown workload "wbe"`,
		"converge: {paths: {family: ip6}}":           `"ipv6"`,
		"narrow-way-out: 9000":                       "576",
		"converge: {paths: {to: outsid}}":            `"outside"`,
	} {
		if _, err := parse("steps:\n  - " + step + "\n  - converge\n"); err == nil || !strings.Contains(err.Error(), "f.yaml:2") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, and not %s", step, err, want)
		}
	}
}
