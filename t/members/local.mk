## Tests of the members that cross.

cxx_cu += t/members/members.cu
program_tests += t/members/members
t_members_members_SOURCES = t/members/members.cu t/members/members.hpp t/members/alternatives.hpp \
	t/members/declared.hpp t/members/held.hpp t/members/layouts.hpp t/members/standard.hpp
t_members_members_LDADD = $(cxx_libs)
t_members_members_cu_flags = -std=c++20
## -O is the host's alone, and would double the time. The builds without nvcc optimize this code.
t_members_members_cu_nvcc = --expt-relaxed-constexpr -O0

program_tests += t/members/qualified t/members/unscanned
t_members_qualified_SOURCES = t/members/qualified.cpp
t_members_qualified_LDADD = $(cxx_libs)
t_members_unscanned_SOURCES = t/members/unscanned.cpp
t_members_unscanned_LDADD = $(cxx_libs)

cxx_cu += t/members/algorithms.cu
scanned_cu += t/members/algorithms.cu
t_members_algorithms_cu_flags = -std=c++20
t_members_algorithms_cu_nvcc = --expt-relaxed-constexpr
if HAVE_LIBDW
program_tests += t/members/algorithms
t_members_algorithms_SOURCES = t/members/algorithms.cu
t_members_algorithms_LDADD = $(cxx_libs)
endif

program_tests += t/members/spline
t_members_spline_SOURCES = t/members/spline.cu
t_members_spline_LDADD = $(cxx_libs)

script_tests += t/members/compilers.sh
compiler_tests += t/members/compilers.sh
EXTRA_DIST += t/members/identity.cpp t/members/identity.hpp t/members/identity-library.cpp
