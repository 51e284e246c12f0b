package intercept

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

type verb int

const (
	opens verb = iota
	renames
	removes
	makesFolder
	links
)

const none = -1

// pathCall says in which arguments a system call has the path that it changes,
// the folder in which that path starts, and the flags of an open.
type pathCall struct {
	verb             verb
	dir, path, flags int
}

var pathCalls = func() map[uint32]pathCall {
	calls := map[uint32]pathCall{
		unix.SYS_OPENAT:    {verb: opens, dir: 0, path: 1, flags: 2},
		unix.SYS_TRUNCATE:  {verb: opens, dir: none, path: 0, flags: none},
		unix.SYS_RENAMEAT:  {verb: renames, dir: 2, path: 3, flags: none},
		unix.SYS_RENAMEAT2: {verb: renames, dir: 2, path: 3, flags: none},
		unix.SYS_UNLINKAT:  {verb: removes, dir: 0, path: 1, flags: none},
		unix.SYS_MKDIRAT:   {verb: makesFolder, dir: 0, path: 1, flags: none},
		unix.SYS_LINKAT:    {verb: links, dir: 2, path: 3, flags: none},
		unix.SYS_SYMLINKAT: {verb: links, dir: 1, path: 2, flags: none},
	}
	maps.Copy(calls, olderPathCalls)
	return calls
}()

var (
	// notState matches the kernel's files, logs, locks and Python's byte code.
	notState = regexp.MustCompile(`^/(dev|proc|sys)/|^/memfd:|/(logs?|__pycache__)(/|$)|\.log(\.\d+)?$|[./]lock$|\.~lock~$`)
	tempDir  = regexp.MustCompile(`/tmp\.?\w{6,}`)
	pidPart  = regexp.MustCompile(`[._-]\d{2,}\b`)
)

// pathChange names a call on a path, or returns "" if it will change no state.
func (t *tree) pathChange(c *call, p pathCall) (string, error) {
	file, st, err := c.resolve(p)
	if err != nil || notState.MatchString(file) {
		return "", err
	}
	exists := st != nil
	flags, mode := uint64(unix.O_CREAT|unix.O_TRUNC), uint64(0)
	if p.flags != none {
		flags, mode = c.args[p.flags], c.args[p.flags+1]
	}
	var action string
	switch {
	case p.verb == opens && !exists && flags&unix.O_CREAT != 0:
		action = "create"
		t.learnAlias(c, file, flags&unix.O_EXCL != 0 && mode&0o777 == 0o600)
	case p.verb == opens && exists && flags&unix.O_TRUNC != 0 && flags&unix.O_EXCL == 0 && t.holdsState(st):
		action = "truncate"
	case p.verb == renames && (!exists || !c.refusesToReplace()):
		action = "rename to"
	case p.verb == removes && exists:
		action = "remove"
	case p.verb == makesFolder && !exists:
		action = "create folder"
		t.learnAlias(c, file, false)
	case p.verb == links && !exists:
		action = "link"
	default:
		return "", nil
	}
	return "file: " + action + " " + t.fileName(file), nil
}

// refusesToReplace is true of the attempt with which mv(1) starts.
func (c *call) refusesToReplace() bool {
	return c.number == unix.SYS_RENAMEAT2 && c.args[4]&unix.RENAME_NOREPLACE != 0
}

// contentChange names a call on an open file, or returns "" if it changes no state.
func (t *tree) contentChange(c *call, fd int, file string) (string, error) {
	file = c.insideRoot(file)
	if setting, ok := strings.CutPrefix(file, "/proc/sys/"); ok {
		return "sysctl " + stable(strings.ReplaceAll(setting, "/", ".")), nil
	}
	if notState.MatchString(file) {
		return "", nil
	}
	var st unix.Stat_t
	if err := unix.Stat(c.procFD(fd), &st); err != nil || !t.holdsState(&st) {
		return "", err
	}
	if c.number == unix.SYS_FTRUNCATE {
		return "file: truncate " + t.fileName(file), nil
	}
	return "file: write " + t.fileName(file), nil
}

func (t *tree) holdsState(st *unix.Stat_t) bool {
	return st.Mode&unix.S_IFMT == unix.S_IFREG && st.Nlink > 0 && !slices.Contains(t.program.Logs[:], fileID{st.Dev, st.Ino})
}

// learnAlias gives a new file or folder a stable name if its own is made up. A random name
// cannot be told by its looks, but mkstemp and its kin all create the file
// exclusively and privately. So does host-local IPAM, under an address.
func (t *tree) learnAlias(c *call, file string, private bool) {
	base := path.Base(file)
	if _, err := netip.ParseAddr(base); err == nil {
		return
	}
	alias := "<temp>"
	if !private {
		alias = pidPart.ReplaceAllStringFunc(base, func(part string) string {
			if n, _ := strconv.Atoi(part[1:]); n > 0 && c.knowsAsPID(n) {
				return part[:1] + "<pid>"
			}
			return part
		})
	}
	if alias != base {
		t.aliases[file] = alias
	}
}

func (t *tree) fileName(file string) string {
	parts := strings.Split(file, "/")
	named := slices.Clone(parts)
	for i := range parts {
		named[i] = cmp.Or(t.aliases[strings.Join(parts[:i+1], "/")], parts[i])
	}
	return stable(tempDir.ReplaceAllString(strings.Join(named, "/"), "/<temp>"))
}

// resolve returns the call's path as the caller's mount namespace has it, with
// the links in its folder followed, and what is there now, if anything.
func (c *call) resolve(p pathCall) (string, *unix.Stat_t, error) {
	file, err := c.readString(c.args[p.path])
	if err != nil {
		return "", nil, err
	}
	if !path.IsAbs(file) {
		start := c.proc("cwd")
		if p.dir != none && c.intArg(p.dir) != unix.AT_FDCWD {
			start = c.procFD(c.intArg(p.dir))
		}
		if start, err = os.Readlink(start); err != nil {
			return "", nil, err
		}
		file = path.Join(c.insideRoot(start), file)
	}
	if file = path.Clean(file); notState.MatchString(file) {
		return file, nil, nil
	}

	root, err := unix.Open(c.proc("root"), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", nil, err
	}
	defer closeFD(root)
	folder, err := openInRoot(root, path.Dir(file))
	if err != nil {
		return "", nil, err
	}
	defer closeFD(folder)
	resolved, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(folder))
	if err != nil {
		return "", nil, err
	}
	file = path.Join(c.insideRoot(resolved), path.Base(file))
	st := new(unix.Stat_t)
	if err := unix.Fstatat(folder, path.Base(file), st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return file, nil, ignore(err, unix.ENOENT)
	}
	return file, st, nil
}

// openInRoot follows a link such as /var/run from the caller's root, not from ours.
func openInRoot(root int, folder string) (int, error) {
	for {
		fd, err := unix.Openat2(root, folder, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
		// The kernel asks for another try if anything was mounted or renamed meanwhile.
		if !errors.Is(err, unix.EAGAIN) {
			return fd, err
		}
	}
}

// insideRoot turns a path that /proc shows into the one that a chrooted caller uses.
func (c *call) insideRoot(file string) string {
	root, _ := os.Readlink(c.proc("root"))
	if rest, ok := strings.CutPrefix(file+"/", root+"/"); ok {
		return path.Clean("/" + rest)
	}
	return file
}
