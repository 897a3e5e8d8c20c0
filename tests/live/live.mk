.PHONY: test-live
test-live: all $(BUILD)/tests/test_live_control $(VENV)/installed node_modules/installed ## Run the tests of live control, with its pages in Chromium
	@$(BUILD)/tests/test_live_control
	$(PYTEST) tests/live $(wildcard tests/web/test_live_*.py)
