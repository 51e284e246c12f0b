# make run ARGS='ovs/restart --impl l2pop'   run scenarios; without ARGS, smoke on both references
# make test, make test-full                  run the tests; the second adds hours of slow ones
# make test-race                             run the lab tests under the race detector
# make test-kernel                           run scenarios on the kernel datapath, in QEMU
# make bench ARGS='outage bare=3,20'         measure; see docs/performance.md
# make soak ARGS='idle=30 kills'             count wrong verdicts and errors; see docs/steadiness.md
# make dist                                  build the binaries and packages of a release
# make docs                                  write the generated pages, tables and schemas of docs/
# make build, make lint, make fuzz, make deps

# The same settings for every go command, so that dependencies compile once.
export CGO_ENABLED := 0
export GOFLAGS := $(sort $(GOFLAGS) -trimpath -buildvcs=false)

MODULE := github.com/reconverge/reconverge
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS_VERSION = -X $(MODULE)/runner/internal/cli.version=$(VERSION)
ARCHES ?= amd64 arm64
PACKAGES ?= ./...
FUZZ_TIME ?= 10s
TEST_TIMEOUT ?= 30m

LINT_VERSION := v2.12.2
LINT_DIR := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/reconverge/golangci-lint-$(LINT_VERSION)
GOLANGCI_LINT ?= $(LINT_DIR)/golangci-lint

lab_works = [ "$$(id -u)" = 0 ] || bin/reconverge doctor >/dev/null 2>&1
why_sudo = echo "The lab needs root on this machine ('bin/reconverge doctor' says why), so using sudo." >&2

.PHONY: build dist run test test-full test-race test-kernel bench soak fuzz docs lint vet deps clean

build:
	@command -v go >/dev/null || { echo "Go is not on the PATH. docs/install.md says which is needed." >&2; exit 1; }
	go build -ldflags '$(LDFLAGS_VERSION)' -o bin/reconverge .

dist: build
	scripts/dist '$(VERSION)' '$(LDFLAGS_VERSION)' $(ARCHES)

# Root's part of "make run": the run, and then, even after Ctrl-C, giving what it
# wrote to the user. A folder that is not the user's, such as /tmp, is left alone.
define RUN_AS_ROOT
out=$$1; shift
trap : HUP INT TERM
bin/reconverge run "$$@"
status=$$?
if [ "$$(stat -L -c %u -- "$$out")" = "$$SUDO_UID" ]; then
	chown -R -h --from=0 -- "$$SUDO_UID:$$SUDO_GID" "$$out/"
fi
exit $$status
endef

run: ARGS ?= --label-filter smoke
run: export RUN_AS_ROOT := $(RUN_AS_ROOT)
run: build
	@scripts/deps lab
	@set -f; set -- $(ARGS); \
	if $(lab_works); then exec bin/reconverge run "$$@"; fi; \
	$(why_sudo); \
	out=reconverge-out previous=; \
	for arg; do \
		case $$previous,$$arg in --out,*) out=$$arg ;; *,--out=*) out=$${arg#--out=} ;; esac; \
		previous=$$arg; \
	done; \
	mkdir -p -- "$$out" && exec sudo sh -c "$$RUN_AS_ROOT" sh "$$out" "$$@"

# One package at a time: two labs would compete for the CPU and spoil each other's
# times. No cached results: they depend on programs that go does not track.
test test-full test-race: build
	@scripts/deps test impl docker
	@if $(lab_works); then set --; else \
		$(why_sudo); \
		set -- -exec "sudo --preserve-env=CI,JUNIT_XSD,RECONVERGE_FULL,CGO_ENABLED,GOFLAGS,GORACE env 'PATH=$$PATH'"; \
	fi; \
	set -x; $(TEST_ENV) go test "$$@" -p 1 -count 1 -timeout $(TEST_TIMEOUT) $(PACKAGES) $(ARGS)

test-full: export RECONVERGE_FULL := 1
test-full: TEST_TIMEOUT := 12h

# The test binary is also the sandbox and the reference programs. A sandbox is ended
# by a kill, so it must stop at its first race for that to reach the logs.
test-race: TEST_ENV := CGO_ENABLED=1 GOFLAGS='$(GOFLAGS) -race' GORACE='halt_on_error=1 atexit_sleep_ms=0'
test-race: TEST_TIMEOUT := 2h

test-kernel: build
	scripts/test-kernel

bench: build
	@scripts/deps bench impl
	go build -o bin/bench ./runner/internal/bench
	@if [ "$$(id -u)" = 0 ]; then set --; else echo "Mininet needs root, so using sudo." >&2; set -- sudo; fi; exec "$$@" bin/bench $(ARGS)

soak: build
	@scripts/deps lab
	go build -o bin/soak ./runner/internal/soak
	@if $(lab_works); then set --; else $(why_sudo); set -- sudo; fi; exec "$$@" bin/soak $(ARGS)

# go takes one fuzz test at a time.
fuzz:
	@set -e; for dir in $$(go list -f '{{.Dir}}' $(PACKAGES)); do \
		for name in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' "$$dir"/*.go); do \
			echo "== $$name"; go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZ_TIME) "$$dir"; \
		done; \
	done

# One package at a time, since some write to the same page.
docs:
	go test -p 1 -run 'Current$$' ./fixtures/internal/manifest ./runner/internal/cli ./runner/internal/known \
		./runner/internal/scenariofile ./suites ./runner/internal/manual -update

# The linter's cache holds paths, and gives wrong results to a second checkout that shares it.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache
lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run $(PACKAGES)

$(LINT_DIR)/golangci-lint:
	GOBIN=$(LINT_DIR) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

vet:
	go vet $(PACKAGES)

deps:
	@scripts/deps impl

clean:
	rm -rf bin dist
