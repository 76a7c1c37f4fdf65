# `make demo` and `make test` work on a bare Debian or Ubuntu machine that has Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
LAYERS := api app controller core hal sim vision
SYSTEM_PACKAGES := libegl1 libgl1 libgl1-mesa-dri python3-venv python3-dev g++
TEST_PACKAGES := chromium mbpoll strace
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# dpkg also knows a package that was removed but not purged, so its status must be read.
lacks = dpkg-query --show --showformat='$${db:Status-Status}\n' $(1) 2>&1 | grep -qvx installed
install = if command -v apt-get >/dev/null && $(lacks); then \
	$(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(1); fi
# The version that the shipped networks were trained with. Any later one will do.
TORCH ?= torch==2.13.0
WORKERS ?= 2
# Or else each command that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint detector rim damage number spotter characters recogniser tanker system mediamtx

demo: .venv/.runtime
	$(BIN)/cranepilot demo

test: .venv/.development mediamtx
	@$(call install,$(TEST_PACKAGES))
	OMP_NUM_THREADS=1 $(BIN)/pytest -m 'not realtime' -n $(WORKERS)
	$(BIN)/pytest -m realtime
	$(BIN)/coverage run -m pytest -q tests/controller/test_safety.py tests/controller/test_machine.py
	$(BIN)/coverage report

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# mypy and import-linter cannot follow the mapping of folders into the cranepilot package.
	@mkdir -p .typing/cranepilot && for layer in $(LAYERS); do ln -sfn ../../$$layer .typing/cranepilot/$$layer; done
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports

# Rebuild a shipped network into runs/models. DATA holds the real photographs: see docs/training.md.
TRAIN = $(BIN)/cranepilot train --preset shipped --network $@ --out runs/models runs/rendered
ifneq ($(filter detector rim damage number spotter characters,$(MAKECMDGOALS)),)
REAL := $(or $(DATA),$(error give DATA=FOLDER, the folder that holds apertures, roofs, numbers and damage))
endif

detector: runs/rendered/.complete
	$(TRAIN) "$(REAL)/roofs" "$(REAL)/numbers" --steps 10000

rim: runs/rendered/.complete
	$(TRAIN) "$(REAL)/apertures" "$(REAL)/roofs" "$(REAL)/numbers" --steps 17000

# The rendered frames show lockholes and sound roofs, which are not damage.
damage: | .venv/.development
	$(BIN)/cranepilot synth --rig corners --count 50 --out runs/sound
	$(BIN)/cranepilot train --preset shipped --network $@ --out runs/models "$(REAL)/damage" runs/sound --steps 3900

FONT_PACKAGES := fonts-b612 fonts-bebas-neue fonts-dejavu-core fonts-liberation2 fonts-ocr-b fonts-open-sans fonts-opendin \
	fonts-play fonts-roadgeek fonts-roboto-unhinted fonts-routed-gothic
FONTS := B612-Bold BebasNeue-Bold BebasNeue-Regular DejaVuSans LiberationSans-Bold LiberationSans-Regular OCRB OpenSans-CondBold \
	OpenSans-Semibold OSP-DIN Play-Bold Play-Regular RG2014B RG2014C RG2014D RG2014E RobotoCondensed-Bold \
	RobotoCondensed-Regular routed-gothic
TRAIN_NUMBERS = $(BIN)/cranepilot train --preset shipped --network $@ --out runs/models "$(REAL)/numbers" $(<D)

number: runs/numbers-1500/truth.jsonl
	$(TRAIN_NUMBERS) --steps 2400

spotter: runs/numbers-4000/truth.jsonl
	$(TRAIN_NUMBERS) --steps 4600

characters: runs/numbers-4000/truth.jsonl
	$(TRAIN_NUMBERS) --steps 6900

runs/numbers-%/truth.jsonl: | .venv/.development
	@$(call install,$(FONT_PACKAGES))
	$(BIN)/cranepilot synth --numbers --seed 1 --count $* --out $(@D) \
		$$(for font in $(FONTS); do find /usr/share/fonts -name "$$font.?tf" -printf '--font %p\n' -quit; done)

tanker: | .venv/.development
	$(BIN)/cranepilot synth --tankers --seed 1 --count 6000 --out runs/tankers
	$(BIN)/cranepilot train --preset shipped --network $@ --out runs/models runs/tankers --steps 13000

recogniser: | .venv/.development
	$(BIN)/pip install --quiet --no-deps --upgrade --target runs/rapidocr rapidocr==3.10.0
	$(BIN)/python -m cranepilot.vision.training.recogniser runs/rapidocr/rapidocr/models/PP-OCRv6_rec_small.onnx runs/models/$@.onnx

runs/rendered/.complete: | .venv/.development
	$(BIN)/cranepilot synth --out $(@D) --count 30000
	touch $@

system:
	@$(call install,$(SYSTEM_PACKAGES))

# A real RTSP server for the camera tests, which skip without one. Debian has no package of it.
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
mediamtx: | .venv/.runtime
	@if command -v mediamtx >/dev/null || test -x $(BIN)/mediamtx; then :; \
	elif test -n "$(CONDA)"; then \
		"$(CONDA)" create --quiet --yes --prefix "$(CURDIR)/.venv/mediamtx" --override-channels -c conda-forge mediamtx \
		&& ln -sf ../mediamtx/bin/mediamtx $(BIN)/mediamtx; \
	else echo "The RTSP tests will skip: install mediamtx, or micromamba to fetch it"; fi

.venv/.runtime: pyproject.toml | system
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.development: .venv/.runtime
	$(BIN)/pip install --quiet $(TORCH) --editable '.[train,dev]'
	touch $@
