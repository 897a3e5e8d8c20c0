# The wheel, and Donkeycar, whose numpy is too old for the environment of the other packages.
WHEEL_VENV ?= $(BUILD)/venv-wheel
DONKEYCAR_VENV ?= $(BUILD)/venv-donkeycar

$(WHEEL_VENV)/installed: tests/interop/requirements-wheel.txt | deps
$(DONKEYCAR_VENV)/installed: tests/interop/requirements-donkeycar.txt | deps
$(WHEEL_VENV)/installed $(DONKEYCAR_VENV)/installed:
	@echo "Installing the Python packages of $< in $(@D)"
	@python3 -m venv $(@D) && $(@D)/bin/pip install --quiet -r $< && touch $@

.PHONY: wheel test-donkeycar
wheel: all $(WHEEL_VENV)/installed ## Build a wheel in build/dist, with the programs and every library that they need
	@rm -rf $(BUILD)/dist $(BUILD)/bare-wheel build/python/lib*
	@DIRK_BUILD=$(BUILD) MAKEFLAGS= $(WHEEL_VENV)/bin/pip wheel --quiet --no-deps --no-build-isolation -w $(BUILD)/bare-wheel .
	@PATH="$(abspath $(WHEEL_VENV))/bin:$$PATH" auditwheel repair -w $(BUILD)/dist $(BUILD)/bare-wheel/*.whl

test-donkeycar: all $(DONKEYCAR_VENV)/installed ## Run the tests of the Donkeycar part, as test-interop does too
	DIRK_BUILD=$(abspath $(BUILD)) $(DONKEYCAR_VENV)/bin/python -m pytest tests/interop/donkeycar_part.py

test-interop: wheel test-donkeycar
