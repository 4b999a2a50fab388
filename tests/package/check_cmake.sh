#!/usr/bin/env bash
# Uses the build in build/ in each way that a C++ host can: installed, as a .deb and by FetchContent.
source "$(dirname "${BASH_SOURCE[0]}")/scratch.sh"
export CMAKE_GENERATOR=Ninja

step "The examples, against an installation that has been moved"
cmake --install "$checkout/build" --prefix first >/dev/null
mv first prefix
! grep -rIl -e "$checkout" -e "$scratch" prefix || fail "those files name a folder of the build"
! grep -rE '#include .(llvm|fmt)/' prefix/include || fail "a header needs another package"
expect_working_command prefix/bin/texc
cmake -S "$checkout/examples" -B examples "-DCMAKE_PREFIX_PATH=$scratch/prefix" >/dev/null
cmake --build examples
ctest --test-dir examples --output-on-failure --no-tests=error

step "The library's exports"
nm --dynamic --defined-only --demangle --format=just-symbols prefix/lib*/libtexc.so >exports
grep --quiet '^texc::build(' exports || fail "texc::build is not exported"
! grep -vE '^((typeinfo|typeinfo name|vtable) for )?texc::|^TEXC_' exports ||
  fail "those symbols are not texc's"
! grep -E '^texc::(ir|schedule|runtime|codegen)::' exports || fail "those symbols are internal"

step "The Debian package"
cpack --config "$checkout/build/CPackConfig.cmake" -B deb -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd >/dev/null
[[ $(dpkg-deb --field deb/texc_*.deb Depends) == *libfmt* ]] || fail "it lacks its dependencies"
dpkg-deb --extract deb/texc_*.deb root
expect_working_command root/usr/bin/texc
cmake -S "$checkout/examples" -B examples-deb "-DCMAKE_PREFIX_PATH=$scratch/root/usr" >/dev/null

step "FetchContent from a git URL"
export TEXC_CLONE=$scratch/clone
cmake -S "$checkout/tests/package/fetching" -B fetching "-DTEXC_URL=$(git_url)" \
  "-DTEXC_CLONE=$TEXC_CLONE" "-DTEXC_WARNINGS_AS_ERRORS=$TEXC_WARNINGS_AS_ERRORS" \
  -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O2 \
  "-DCMAKE_CXX_COMPILER_LAUNCHER=$checkout/tests/package/fetching/ccache_as_checkout" >/dev/null
cmake --build fetching | tail -n 1
fetching/page_rank

step "A missing dependency"
expect_advice "apt install llvm-19-dev" cmake -S "$checkout" -B bare -DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON
expect_advice "apt install libfmt-dev" cmake -B bare -S "$checkout" -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON
