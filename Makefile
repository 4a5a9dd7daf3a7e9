# Each target first installs what it lacks; see scripts/setup.
.PHONY: all demo test test-clients sanitize lint format docs bench soak install deb rpm clean
PREFIX = /usr/local

all:
	@scripts/setup build
	@test -f build/build.ninja || cmake --preset default >/dev/null
	@cmake --build --preset default

demo: all
	@scripts/demo

test: all
	@scripts/setup test
	@cmake --preset default -DBERTH_TESTS=ON >/dev/null
	@cmake --build --preset default --target tests
	@ctest --preset default

test-clients: all
	@scripts/setup clients
	@pytest-3 --quiet --numprocesses=2 tests/clients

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
	@sed -i '/^| Command | Honoured/,$$d' docs/compatibility.md
	@build/bin/berth help compatibility >> docs/compatibility.md

bench: all
	@scripts/setup test slurm
	@cmake --preset default -DBERTH_TESTS=ON >/dev/null
	@cmake --build --preset default --target scheduler-bench
	@build/tests/scheduler-bench
	@bench/streams
	@bench/arrays
	@bench/checks
	@bench/overhead
	@bench/watchers
	@bench/compare

soak: all
	@bench/soak

install: all
	@cmake --install build --prefix $(PREFIX)

deb rpm: all
	@scripts/setup $@
	@cd build && cpack -G $(if $(filter deb,$@),DEB,RPM)

clean:
	rm -rf build build-sanitize build-debug
