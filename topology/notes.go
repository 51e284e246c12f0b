package topology

import "fmt"

// note tells the user what the lab did or withheld, and a real host would not have.
func (l *Lab) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if _, said := l.notes.LoadOrStore(text, true); !said && l.config.OnNote != nil {
		l.config.OnNote(text)
	}
}
