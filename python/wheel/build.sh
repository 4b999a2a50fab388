#!/usr/bin/env bash
# Builds a manylinux_2_28 wheel in build/wheel. Usage: build.sh PYTHON_VERSION
# One for Python 3.12 uses the stable ABI, and so serves all later versions too.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
tools=$PWD/build/wheel-tools
wanted="$(cat python/wheel/environment.yml) $1"

if [[ ! -f $tools/wanted || $(<"$tools/wanted") != "$wanted" ]]; then
  micromamba create --yes --quiet --prefix "$tools" --file python/wheel/environment.yml "python=$1"
  echo "$wanted" >"$tools/wanted"
fi
# conda-forge lacks these. The system's other files must stay out of the compiler's sight.
cp -r /usr/include/protozero /usr/include/minizip "$tools/include"
cp /usr/lib/x86_64-linux-gnu/libminizip.a "$tools/lib"

rm -rf build/wheel build/wheel-unrepaired
compiler=$tools/bin/x86_64-conda-linux-gnu
# The toolchain's own linker, as mold runs out of memory with this sysroot.
export CC=$compiler-gcc CXX=$compiler-g++ LDFLAGS="-fuse-ld=bfd -Wl,-rpath-link,$tools/lib"
"$tools/bin/pip" wheel . --no-deps --wheel-dir build/wheel-unrepaired \
  --config-settings build-dir=build-portable \
  --config-settings "cmake.define.CMAKE_PREFIX_PATH=$tools" \
  --config-settings cmake.define.TEXC_PORTABLE=ON
PATH=$tools/bin:$PATH LD_LIBRARY_PATH=$tools/lib auditwheel repair --plat manylinux_2_28_x86_64 \
  --only-plat --wheel-dir build/wheel build/wheel-unrepaired/*.whl
ls -lh build/wheel/*.whl
