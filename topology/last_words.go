package topology

import (
	"regexp"
	"strings"
)

// lastWords follows a program's output for what its runtime says when a panic or an exception ends it.
// One that is caught and logged does not count, whatever the program does next.
type lastWords struct {
	// cause is the latest such report, and status what that runtime exits with.
	cause  string
	status int
	// ends matches the lines that the report may end with. If it is nil, anything may follow.
	ends *regexp.Regexp
	last string
	// frames counts the lines of a Python traceback that is being printed, from 1.
	frames int
}

var (
	goTrace   = regexp.MustCompile(`\.(go|s):\d+( |$)|^\w+ +0x[0-9a-f]+$|^exit status 2$`)
	javaTrace = regexp.MustCompile(`^\s+(at |\.\.\. )`)
	// A traceback that was caught begins at the function that caught it.
	outermostFrame = regexp.MustCompile(`, in (<module>|_run_module_as_main)$`)
)

func (w *lastWords) read(line string) {
	if w.frames > 0 {
		w.readTraceback(line)
	}
	switch _, unhandled, logged := strings.Cut(line, " Unhandled error"); {
	case line == "Traceback (most recent call last):":
		w.frames = 1
	case strings.HasPrefix(line, "panic: "), strings.HasPrefix(line, "fatal error: "), strings.HasPrefix(line, "SIGSEGV: "), strings.HasPrefix(line, "SIGABRT: "):
		w.cause, w.status, w.ends = line, 2, goTrace
	case strings.HasPrefix(line, "thread 'main'") && strings.Contains(line, " panicked at "):
		w.cause, w.status, w.ends = line, 101, nil
	case strings.HasPrefix(line, `Exception in thread "main"`):
		w.cause, w.status, w.ends = line, 1, javaTrace
	case logged && strings.Contains(line, "CRITICAL"): // OpenStack's hook for uncaught exceptions
		w.cause, w.status, w.ends = "Unhandled error"+unhandled, 1, nil
	}
	if line != "" {
		w.last = line
	}
}

func (w *lastWords) readTraceback(line string) {
	switch {
	case w.frames == 1 && !outermostFrame.MatchString(line):
		w.frames = 0
	case strings.HasPrefix(line, " "):
		w.frames++
	default:
		w.frames, w.cause, w.status, w.ends = 0, line, 1, regexp.MustCompile("^"+regexp.QuoteMeta(strings.ToValidUTF8(line, ""))+"$")
	}
}

// of is what a program that has exited with a status died of, or "".
func (w *lastWords) of(status int) string {
	const longest = 200
	if status != w.status || w.ends != nil && !w.ends.MatchString(w.last) {
		return ""
	}
	return strings.ToValidUTF8(w.cause[:min(len(w.cause), longest)], "")
}

func (p *program) uncaught() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dying.of(p.Status.ExitStatus())
}
