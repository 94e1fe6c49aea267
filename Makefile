PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT_INSTALL := $(SUDO) apt-get update -q && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends
PACKAGES := bench dsl generator specs templates toolchain verify
TEST_PACKAGES := arduino-builder arduino-core-avr chromium clang-19 cmake g++ git ninja-build simavr verilator
# The crates need Rust 1.85. Debian 12 has that only under the names `cargo-web` and `rust-web-src`.
WEB = $(shell grep -qs '^12\.' /etc/debian_version && echo -web)
TYPES := build/types
# The share of the matrix that `make test` adds: a number, `commit` for HEAD's own, or nothing.
SHARE ?= commit

.PHONY: demo test lint matrix toolchains triathlon figures proofs clean

# The main job. It needs Python alone.
demo: $(VENV)/installed
	$(BIN)/lwcgen specs/present.lwc --arch avr --profile speed -o build/present80

test: lint toolchains
	@# Many tests start lwcgen, which would compile itself each time if it may not write bytecode.
	$(BIN)/python -m compileall -q lwcgen $(PACKAGES)
	$(BIN)/pytest -n auto --dist worksteal $(if $(SHARE),--share $(SHARE))

# mypy does not follow setuptools' package-dir, so it is shown the installed layout, in symlinks.
lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	rm -rf $(TYPES)/lwcgen && mkdir -p $(TYPES)/lwcgen
	ln -s $(abspath $(wildcard lwcgen/*) $(PACKAGES)) $(TYPES)/lwcgen
	cd $(TYPES) && $(BIN)/mypy --strict --config-file $(CURDIR)/pyproject.toml -p lwcgen
	cd $(TYPES) && $(BIN)/lint-imports $(CURDIR)/pyproject.toml

# Every instance on every CPU.
matrix: $(VENV)/installed-dev toolchains
	@test -d /usr/src/binutils || { $(APT_INSTALL) binutils-source bison flex xz-utils; }
	@test -x /usr/bin/cargo -a -d /usr/lib/rustlib/src/rust || { $(APT_INSTALL) cargo$(WEB) rust$(WEB)-src; }
	$(BIN)/pytest -n auto --dist worksteal -m matrix

# `lwcgen doctor` knows the Debian packages that lwcgen needs; the tests need a few more.
toolchains: $(VENV)/installed
	@missing="$$($(BIN)/lwcgen doctor | sed -n 's/.*apt-get install//p')"; \
	for name in $(TEST_PACKAGES); do \
		dpkg-query -Wf '$${Status}' $$name 2>/dev/null | grep -q 'ok installed' || missing="$$missing $$name"; \
	done; \
	cargo --version 2>/dev/null | grep -Eq '^cargo 1\.(8[5-9]|9[0-9]|[1-9][0-9][0-9])' || missing="$$missing cargo$(WEB)"; \
	if [ -n "$$missing" ]; then $(APT_INSTALL) $$missing; fi
	$(BIN)/lwcgen doctor

triathlon: toolchains
	$(BIN)/python -m lwcgen.bench.triathlon docs/triathlon.md

# Records today's figures; the tests fail when one gets worse.
figures: toolchains
	$(BIN)/python -m lwcgen.bench.scoreboard --save tests/end_to_end/figures.csv
	$(BIN)/python -m lwcgen.bench.scoreboard --save tests/end_to_end/figures.csv --specs tests/specs
	$(BIN)/python -m lwcgen.bench.experts --save tests/end_to_end/experts.csv

# Every instance on three CPUs, in assembly and in C. It resumes where it was stopped.
proofs: toolchains
	$(BIN)/python -m lwcgen.bench.proofs

clean:
	rm -rf build

$(BIN)/pip:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { $(APT_INSTALL) python3-venv; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@
