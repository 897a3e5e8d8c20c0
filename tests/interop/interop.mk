INTEROP_VENV ?= $(BUILD)/venv-interop
INTEROP_TESTS ?= tests/interop

# robomimic's loader needs none of its other dependencies, one of which compiles against EGL.
$(INTEROP_VENV)/installed: requirements-interop.txt | deps
	@echo "Installing the Python packages of $< in $(@D); with PyTorch they take several GB"
	@python3 -m venv $(@D) && $(@D)/bin/pip install --quiet -r $<
	@$(@D)/bin/pip install --quiet --no-deps robomimic==0.3.0 && touch $@

.PHONY: test-interop
test-interop: all $(INTEROP_VENV)/installed ## Run the tests that need PyTorch, LeRobot and Minari
	DIRK_BUILD=$(abspath $(BUILD)) $(INTEROP_VENV)/bin/python -m pytest $(INTEROP_TESTS)
