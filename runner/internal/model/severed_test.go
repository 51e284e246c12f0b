package model

import (
	"testing"

	"github.com/reconverge/reconverge/reports/history"
)

func TestSeveredConnectionsExcuseOnlyANetworkThatNeedsThem(t *testing.T) {
	for _, c := range []struct {
		config  Config
		host    string
		excused bool
	}{
		{Config{}, "a", false},
		{Config{Headless: second}, "a", true},
		{Config{Headless: second}, "control", true},
		{Config{Headless: second}, "bystander", false},
	} {
		m := lab(c.config, Host{ID: "bystander", Node: true})
		m.Sever(2*second, c.host)
		if ignored := expected(m, 4*second).Ignored; len(ignored) > 0 {
			t.Errorf("%+v: the next check leaves out %v", c, ignored)
		}
		m.Confirm(history.Check{End: 5 * second})
		news := m.News()
		if len(news) > 0 != c.excused || c.excused && (news[0].Covers(5*second/2) || !news[0].Covers(4*second) || news[0].Covers(6*second)) {
			t.Errorf("%+v: the excuses are %+v", c, news)
		}
	}
}
