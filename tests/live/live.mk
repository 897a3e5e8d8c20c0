.PHONY: test-live
test-live: all $(VENV)/installed node_modules/installed ## Run the tests of live control, with its pages in Chromium
	$(PYTEST) tests/live $(wildcard tests/web/test_live_*.py)
