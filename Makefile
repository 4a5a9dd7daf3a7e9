# Each target first installs what it lacks; see scripts/setup.
.PHONY: all configure demo test test-clients test-upgrade test-systemd test-nfs test-gpu \
	test-packages sanitize fuzz lint format docs bench soak install deb rpm archive clean
PREFIX = /usr/local
TOOLCHAIN = portable
SECONDS_EACH = 60
# Ninja would run more compilers than there are cores, which is slower.
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)

all: configure
	@cmake --build --preset default

configure:
	@scripts/setup build
	@test -f build/build.ninja || cmake --preset default >/dev/null

# Builds only what the demo runs, which leaves out the web server and the PMIx server.
demo: configure
	@cmake --build --preset default --target berth berthd berth-supervisor
	@scripts/demo

test: all
	@scripts/setup test
	@cmake --preset default -DBERTH_TESTS=ON >/dev/null
	@cmake --build --preset default --target tests
	@ctest --preset default

test-clients: all
	@scripts/setup clients
	@pytest-3 --quiet --numprocesses=2 --dist=loadfile tests/clients

# Without the history to build a release from, the script exits 77 and the tests are skipped.
test-upgrade: all
	@scripts/setup test
	@cmake --preset default -DBERTH_TESTS=ON >/dev/null
	@cmake --build --preset default --target nvidia-ml
	@for version in $$(scripts/build-release --list); do \
		scripts/build-release $$version >/dev/null || test $$? = 77 || exit 1; \
	done
	@pytest-3 --quiet --numprocesses=2 --dist=loadfile tests/upgrade

test-systemd: all
	@scripts/setup test systemd
	@pytest-3 --quiet --numprocesses=2 --dist=loadgroup tests/systemd

test-nfs: all
	@scripts/setup test systemd
	@pytest-3 --quiet -rsP tests/nfs

# On a machine with an NVIDIA card, PyTorch and CuPy.
test-gpu: all
	@scripts/setup test
	@pytest-3 --quiet tests/gpu

test-packages: deb rpm archive
	@$(MAKE) archive TOOLCHAIN=aarch64
	@scripts/setup test roots
	@pytest-3 --quiet tests/packages

fuzz:
	@scripts/setup build test fuzz
	@cmake --preset fuzz >/dev/null
	@cmake --build build-fuzz --target fuzzer
	@scripts/fuzz $(SECONDS_EACH)

sanitize:
	@scripts/setup build test
	@cmake --preset sanitize >/dev/null
	@cmake --build --preset sanitize --target tests
	@ctest --preset sanitize

lint:
	@scripts/setup build test lint
	@scripts/lint

format:
	@scripts/setup lint
	@scripts/lint --format

docs: all
	@scripts/make-reference

bench: all
	@scripts/setup test slurm bench
	@cmake --preset default -DBERTH_TESTS=ON >/dev/null
	@cmake --build --preset default --target scheduler-bench fill-state nvidia-ml
	@build/tests/scheduler-bench
	@bench/streams
	@bench/arrays
	@bench/checks
	@bench/overhead
	@bench/watchers
	@bench/agents
	@bench/backlog
	@bench/capacity
	@bench/failover
	@bench/requests
	@bench/backups
	@bench/compare

soak: all
	@scripts/setup test
	@cmake --preset default -DBERTH_TESTS=ON >/dev/null
	@cmake --build --preset default --target real-timers
	@bench/soak

install: all
	@cmake --install build --prefix $(PREFIX)

deb: all
	@scripts/setup deb
	@cd build && cpack -G DEB

archive rpm:
	@scripts/setup build $(TOOLCHAIN) $(filter rpm,$@)
	@cmake --preset $(TOOLCHAIN) >/dev/null
	@cmake --build build-$(TOOLCHAIN)
	@cd build-$(TOOLCHAIN) && cpack -G $(if $(filter rpm,$@),RPM,TGZ)

clean:
	rm -rf build build-*
