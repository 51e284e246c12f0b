package suites_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/reconverge/reconverge/suites"
)

var (
	_ = suites.Describe("hostsubnet")
	_ = suites.Describe("l2pop")
)

// TestSpecs runs the scenarios as Ginkgo specs. They run one after another unless ginkgo -p starts
// them, and the matrix has run them all already, so by default it takes only a few.
func TestSpecs(t *testing.T) {
	RegisterFailHandler(Fail)
	config, reporter := GinkgoConfiguration()
	if !full() && config.ParallelTotal == 1 && config.LabelFilter == "" && len(config.FocusStrings) == 0 {
		// The second is found to be a skip only in its lab.
		config.FocusStrings = []string{" ovs/restart$", " l2pop crash/amid-saving$"}
	}
	RunSpecs(t, "The built-in scenarios", config, reporter)
}
