package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

const upgradeFlag = "upgrade-to"

// upgradeValue is the value of --upgrade-to.
type upgradeValue struct {
	typed   string
	options *map[string]string
}

func (u *upgradeValue) Set(text string) (err error) {
	if u.typed != "" {
		return errors.New("give it once, with commas between its options")
	}
	u.typed = text
	*u.options, err = fixtures.ParseOptions(text)
	return err
}

func (u *upgradeValue) String() string { return u.typed }
func (*upgradeValue) Type() string     { return "OPTION=VALUE,..." }

// registerUpgrade adds the flag to a command that runs the user's choice of scenarios.
func (f *labFlags) registerUpgrade(set *pflag.FlagSet) {
	set.Var(&upgradeValue{options: &f.settings.UpgradeTo}, upgradeFlag,
		"the build that upgrade scenarios go to: root=DIR, image=NAME, or other options as in --impl (default: the same build)")
}

// checkUpgrade refuses an --upgrade-to that nothing would use, or that does not fit each implementation.
func (f *labFlags) checkUpgrade(scenarios []pool.Scenario, impls []*fixtures.Implementation) error {
	if !f.set.Changed(upgradeFlag) {
		return nil
	}
	if !slices.ContainsFunc(scenarios, func(s pool.Scenario) bool { return s.Upgrades() }) {
		return fmt.Errorf("--%s: no chosen scenario has the step upgrade; those of 'upgrade/*' do", upgradeFlag)
	}
	for _, impl := range impls {
		if _, err := pool.Upgrade(impl, f.settings.UpgradeTo); err != nil {
			return fmt.Errorf("--%s: %w", upgradeFlag, err)
		}
	}
	return nil
}
