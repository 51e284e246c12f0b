package topology

import (
	"strings"
	"testing"
)

func TestOnlyWhatEndsAProgramIsUncaught(t *testing.T) {
	const (
		goPanic  = "panic: boom\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:5 +0x18\n"
		header   = "Traceback (most recent call last):\n"
		inner    = "  File \"a.py\", line 2, in sync\n    connect()\nOSError: gone\n"
		uncaught = header + "  File \"a.py\", line 9, in <module>\n    sync()\n" + inner
	)
	for name, c := range map[string]struct {
		output string
		status int
		want   string
	}{
		"a panic":                        {goPanic, 2, "panic: boom"},
		"a long one":                     {goPanic + strings.Repeat("main.f()\n\t/src/main.go:9 +0x1\n", 500), 2, "panic: boom"},
		"a recovered panic, and an exit": {goPanic + "bad flag\n", 2, ""},
		"a child's panic":                {goPanic, 1, ""},
		"an exception":                   {uncaught, 1, "OSError: gone"},
		"one while handling another":     {header + inner + "\nDuring handling\n\n" + uncaught, 1, "OSError: gone"},
		"a logged one, and an exit":      {"ERROR:root:lost\n" + header + inner, 1, ""},
		"a child's, and an exit later":   {uncaught + "giving up\n", 1, ""},
		"a child's, and success":         {uncaught, 0, ""},
		"OpenStack's":                    {"12:00 7 CRITICAL neutron [-] Unhandled error: Timeout\n12:00 7 ERROR neutron\n", 1, "Unhandled error: Timeout"},
		"Rust's":                         {"thread 'main' panicked at a.rs:1\nnote: run with\n", 101, "thread 'main' panicked at a.rs:1"},
		"Java's":                         {"Exception in thread \"main\" E\n\tat A.main(A.java:1)\n", 1, `Exception in thread "main" E`},
	} {
		var words lastWords
		for line := range strings.SplitSeq(c.output, "\n") {
			words.read(line)
		}
		if got := words.of(c.status); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
