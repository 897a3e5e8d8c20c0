# libdirk for 64-bit ARM boards, built on another processor and tested under qemu.
AARCH64 := $(BUILD)/aarch64
SYSROOT ?= $(abspath $(AARCH64))/sysroot
SYSROOT_PACKAGES := libc6-dev libjansson-dev libcurl4-openssl-dev libsodium-dev libjpeg-dev libpng-dev libarchive-dev \
	libopenblas-pthread-dev libcsv-dev libcmocka-dev
SYSROOT_LIBRARIES := $(SYSROOT)/usr/lib/aarch64-linux-gnu
SYSROOT_PATH := $(SYSROOT_LIBRARIES):$(SYSROOT_LIBRARIES)/openblas-pthread:$(SYSROOT)/lib/aarch64-linux-gnu
CROSS_CC := aarch64-linux-gnu-gcc --sysroot=$(SYSROOT) -Wl,-rpath-link,$(SYSROOT_PATH)
CROSS := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_PATH= \
	PKG_CONFIG_LIBDIR=$(SYSROOT_LIBRARIES)/pkgconfig:$(SYSROOT_LIBRARIES)/openblas-pthread/pkgconfig:$(SYSROOT)/usr/share/pkgconfig
CROSS_SETTINGS := BUILD=$(AARCH64) CC="$(CROSS_CC)" DEPS=
QEMU := qemu-aarch64 -cpu cortex-a72 -L $(SYSROOT) -E LD_LIBRARY_PATH=$(abspath $(AARCH64)):$(SYSROOT_PATH)
# The other C tests are of the trainer and the simulator, which are no part of libdirk, and slow under qemu.
AARCH64_TESTS ?= test_layers test_policy
AARCH64_UNIT_TESTS := $(AARCH64_TESTS:%=$(AARCH64)/tests/%)

$(SYSROOT)/unpacked: tests/aarch64/sysroot.sh tests/aarch64/aarch64.mk | deps
	@scripts/deps.sh aarch64
	@$< $(@D) $(SYSROOT_PACKAGES) && touch $@

.PHONY: library-aarch64 test-aarch64
library-aarch64: $(SYSROOT)/unpacked ## Cross-build libdirk.so for 64-bit ARM, in build/aarch64
	@$(CROSS) $(MAKE) $(CROSS_SETTINGS) library

test-aarch64: all library-aarch64 $(VENV)/installed ## Run libdirk's tests for 64-bit ARM, under qemu
	@$(CROSS) $(MAKE) $(CROSS_SETTINGS) $(AARCH64_UNIT_TESTS)
	@$(CROSS_CC) -Ischema -Iclient/lib -Iclient/policy tests/service/libdirk_driver.c -o $(AARCH64)/driver \
		-L$(AARCH64) -ldirk -ljansson
	@set -e; for test in $(AARCH64_UNIT_TESTS); do $(QEMU) $$test; done
	DIRK_DRIVER="$(QEMU) $(abspath $(AARCH64))/driver" $(PYTEST) tests/service/test_libdirk.py tests/service/test_spool.py
