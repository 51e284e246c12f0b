package steps

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/topology"
)

// The limits on the fields of steps.
const (
	maxCount    = 100
	maxDuration = time.Hour
	// MinMTU is the least that IPv4 allows.
	MinMTU = 68
	// LabMTU is that of the lab's two networks.
	LabMTU = 1500
)

// FieldError is a value that a step cannot take.
type FieldError struct {
	// Key is the field's name in a scenario file.
	Key     string
	Problem string
}

func (e *FieldError) Error() string { return e.Key + ": " + e.Problem }

func bad(key, format string, args ...any) error {
	return &FieldError{Key: key, Problem: fmt.Sprintf(format, args...)}
}

// Validate finds the first value that no lab could carry out. The error wraps a *FieldError.
func Validate(step Step) error {
	if err := validateFields(reflect.ValueOf(step)); err != nil {
		return err
	}
	if own, ok := step.(interface{ validate() error }); ok {
		return own.validate()
	}
	return nil
}

// validateFields holds a step that was written in Go to the rules that its tags set for a file.
func validateFields(step reflect.Value) error {
	for i := range step.NumField() {
		field, value := step.Type().Field(i), step.Field(i)
		tag := strings.Split(field.Tag.Get("yaml"), ",")
		choices := field.Tag.Get("enum")
		switch {
		case value.IsZero():
			if slices.Contains(tag[1:], "required") {
				return bad(tag[0], "it is missing")
			}
		case field.Type == reflect.TypeFor[time.Duration]():
			if duration := time.Duration(value.Int()); duration < 0 || duration > maxDuration {
				return bad(tag[0], "%s is not between 0s and %s", duration, maxDuration)
			}
		case choices != "" && value.Kind() == reflect.String:
			if !slices.Contains(strings.Split(choices, ","), value.String()) {
				return bad(tag[0], "%q is none of %s", value.String(), strings.ReplaceAll(choices, ",", ", "))
			}
		}
	}
	return nil
}

// between lets zero through, which stands for the default.
func between(key string, value, least, most int) error {
	if value != 0 && (value < least || value > most) {
		return bad(key, "%d is not between %d and %d", value, least, most)
	}
	return nil
}

func count(key string, value int) error { return between(key, value, 1, maxCount) }

// exclusive refuses two fields that are both set.
func exclusive(key string, set bool, other string, otherSet bool) error {
	if set && otherSet {
		return bad(key, "it cannot go with %s", other)
	}
	return nil
}

func validIP(key, text string) error {
	if ip, _ := netip.ParseAddr(text); text != "" && !ip.Is4() {
		return bad(key, "%q is not an IPv4 address like 10.1.2.3", text)
	}
	return nil
}

func validPrefix(key, text string) error {
	if prefix, _ := netip.ParsePrefix(text); text != "" && !prefix.Addr().Is4() {
		return bad(key, "%q is not an IPv4 address with a prefix length, like 10.1.2.0/24", text)
	}
	return nil
}

func validUnderlayIP(key, text string) error {
	ip, _ := netip.ParseAddr(text)
	if underlay := topology.UnderlayPrefix(); text != "" && (!underlay.Contains(ip.Prev()) || !underlay.Contains(ip.Next())) {
		return bad(key, "%q is not the address of a host in the underlay, %s", text, underlay)
	}
	return nil
}

func validMAC(key, text string) error {
	if mac, _ := net.ParseMAC(text); text != "" && (len(mac) != 6 || mac[0]&1 != 0 || slices.Max(mac) == 0) {
		return bad(key, "%q is not a unicast MAC address like 02:00:00:00:00:01", text)
	}
	return nil
}

var (
	hostName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)
	workloadName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$`)
)

func validHostName(key, text string) error {
	if text != "" && !hostName.MatchString(strings.ReplaceAll(text, HostID, "node-100")) {
		return bad(key, "%q is not a hostname: up to 63 letters, digits, dots and dashes", text)
	}
	return nil
}

func validWorkloadName(key, text string) error {
	if text != "" && !workloadName.MatchString(text) {
		return bad(key, "%q is not a workload's name: up to 32 letters, digits and dashes", text)
	}
	return nil
}

func validPattern(key, text string) error {
	if _, err := path.Match(text, ""); err != nil || !path.IsAbs(text) {
		return bad(key, "%q is not an absolute path, or a pattern for one", text)
	}
	return nil
}

// first returns the first error.
func first(errs ...error) error { return cmp.Or(errs...) }
