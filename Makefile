# Names the tasks. CMake does the building: see CMakePresets.json.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
BIN := .env/bin
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
BUILD := $(BIN)/cmake --build --preset default --parallel $(JOBS)

.PHONY: all demo test package bench reference lint format clean

all: build/build.ninja
	$(BUILD) --target reverie_cli

demo: all
	demo/run

test: build/build.ninja
	$(BUILD)
	$(BIN)/ctest --preset default

package: build/build.ninja build/package/tools/.created
	$(BUILD) --target reverie_cli reverie
	build/package/tools/bin/python package/build.py "$(CONDA)"
	$(BIN)/pytest -q package/tests

bench: build/build.ninja
	$(BUILD) --target reverie_cli reverie_case
	$(BIN)/pip install --quiet openvino nncf onnx
	$(BIN)/python bench/speed.py

reference: all
	$(BIN)/python docs/reference.py build/bin/reverie >docs/reference.md

lint: build/build.ninja
	.ci/lint

format: .env/.created
	git ls-files -z '*.cpp' '*.hpp' | xargs -0 $(BIN)/clang-format -i
	$(BIN)/ruff format --quiet .

clean:
	rm -rf build dist demo-output

build/build.ninja: .env/.created CMakePresets.json
	$(BIN)/cmake --preset default
	@touch $@

.env/.created: environment.yml
build/package/tools/.created: package/environment.yml
.env/.created build/package/tools/.created:
	@test -n "$(CONDA)" || { echo "Reverie's set-up needs micromamba, mamba or conda on PATH:" \
	  "see https://mamba.readthedocs.io" >&2; exit 1; }
	rm -rf $(@D)
	"$(CONDA)" env create --yes --quiet --prefix "$(CURDIR)/$(@D)" --file $<
	@touch $@
