## What pkg-config and CMake read. These files are written as they are installed, so that they
## follow `make install prefix=DIR`.

pkgconfigdir = $(libdir)/pkgconfig
cmakedir = $(libdir)/cmake/vtfix
package_files = \
	$(pkgconfigdir)/vtfix.pc \
	$(cmakedir)/vtfix-config.cmake \
	$(cmakedir)/vtfix-config-version.cmake \
	$(cmakedir)/vtfix-scan.cmake
EXTRA_DIST += pkg/vtfix.pc.in pkg/vtfix-config.cmake.in pkg/vtfix-config-version.cmake.in \
	pkg/vtfix-scan.cmake.in

## Programs must find the library in any prefix. nvcc refuses -Wl, and every compiler takes -Xlinker.
## When a later package has one too, pkgconf drops an -Xlinker that comes first or follows -L, -l or
## -I, and leaves its argument behind. So a flag with no effect stands before it.
rpath_flag = $(if $(filter /lib% /usr/lib%,$(libdir)),, -UVTFIX_NOTHING_ -Xlinker -rpath=$${libdir})

if HAVE_LIBDW
installed_scan = $(bindir)/$(shell echo vtfix-scan | sed '$(transform)')
installed_cc = $(bindir)/$(shell echo vtfix-cc | sed '$(transform)')
endif

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(pkgconfigdir)' '$(DESTDIR)$(cmakedir)'
	for file in $(package_files); do \
	    sed -e 's|[@]prefix@|$(prefix)|g' -e 's|[@]libdir@|$(libdir)|g' \
	        -e 's|[@]includedir@|$(includedir)|g' -e 's|[@]VERSION@|$(VERSION)|g' \
	        -e 's|[@]rpath@|$(rpath_flag)|g' -e 's|[@]LIBS@|$(LIBS)|g' \
	        -e 's|[@]scan@|$(installed_scan)|g' -e 's|[@]cc@|$(installed_cc)|g' \
	        "$(srcdir)/pkg/$${file##*/}.in" >'$(DESTDIR)'"$$file" && \
	    chmod 644 '$(DESTDIR)'"$$file" || exit; \
	done

uninstall-hook:
	for file in $(package_files); do rm -f '$(DESTDIR)'"$$file" || exit; done
	for own in '$(DESTDIR)$(cmakedir)' '$(DESTDIR)$(pkgincludedir)' '$(DESTDIR)$(docdir)'; do \
	    test ! -d "$$own" || find "$$own" -depth -type d -empty -delete || exit; \
	done

EXTRA_DIST += t/install/CMakeLists.txt t/install/check.sh t/install/classes.cu t/install/compare.cu \
	t/install/main.cu t/install/scene.cu t/install/scene.hpp
cxx_cu += t/install/%
nvcc_only_cu += t/install/compare.cu

installcheck-local:
	$(AM_V_at)$(srcdir)/t/install/check.sh '$(libdir)' '$(includedir)' '$(installed_cc)'
