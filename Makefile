# Each target first installs what it lacks; see scripts/setup.
.PHONY: all demo test sanitize lint format bench install clean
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

bench: all
	@scripts/setup slurm
	@bench/streams
	@bench/compare

install: all
	@cmake --install build --prefix $(PREFIX)

clean:
	rm -rf build build-sanitize build-debug
