# Every target sets up what it needs, in .venv.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

INSTALLED := .venv/installed
PYTEST := .venv/bin/pytest -n 2 --dist loadfile

.PHONY: install test test-all lint demo

install: $(INSTALLED)

# pip 24.1 and newer refuse the metadata of omegaconf 2.0, which fairseq requires.
$(INSTALLED): setup.py constraints.txt .ci/resources.sh fairseq_ctx/compat/startup.py \
		$(wildcard fairseq_ctx/kernels/*.[ch])
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet "pip<24.1"
	.venv/bin/python -m pip install --constraint constraints.txt --editable ".[annotate,export,dev]"
	bash .ci/resources.sh
	touch $@

test: $(INSTALLED)
	$(PYTEST) -m "not slow"

test-all: $(INSTALLED)
	$(PYTEST)

lint: $(INSTALLED)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/shellcheck .ci/run .ci/*.sh prep/*.sh examples/*.sh examples/*/*.sh

demo: $(INSTALLED)
	@echo "This runs on a generated toy corpus. Its scores say nothing about real text."
	.venv/bin/python examples/toy/toy_corpus.py runs/demo/toy
	bash examples/quickstart/run.sh -s en -t de --out runs/demo --width 64 --updates 200 \
		--train runs/demo/toy/train.tsv --valid runs/demo/toy/valid.tsv \
		--test runs/demo/toy/test.tsv --contrastive runs/demo/toy/pronouns.jsonl
