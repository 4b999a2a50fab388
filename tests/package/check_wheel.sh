#!/usr/bin/env bash
# Runs the Python tests on the wheel in build/wheel, in a minimal root of Debian 11.
# Usage, as root: check_wheel.sh ENVIRONMENT, where that has the tests' requirements.
environment=$(realpath "$1")
source "$(dirname "${BASH_SOURCE[0]}")/scratch.sh"
root=$checkout/build/wheel-root
version=$("$environment/bin/python" -c 'import sysconfig; print(sysconfig.get_python_version())')
wheel=("$checkout"/build/wheel/*.whl)
[[ -f ${wheel[0]} ]] || fail "there is no wheel yet; run ./dev wheel"

step "auditwheel show"
"$checkout/build/wheel-tools/bin/auditwheel" show "${wheel[0]}"

if [[ ! -d $root/opt/python ]]; then
  step "Debian 11, with a Python from conda-forge"
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
  debootstrap --variant=minbase bullseye "$root" "$mirror" >/dev/null
  micromamba create --yes --quiet --prefix "$root/opt/python" --relocate-prefix /opt/python \
    --channel conda-forge "python=$version" pip
fi
inside() { env -i HOME=/root PATH=/opt/python/bin:/usr/bin:/bin TEXC_CACHE=off "$(command -v chroot)" "$root" "$@"; }
! inside sh -c 'command -v cc || command -v c++' || fail "the root has a compiler"

step "The wheel, beside the tests' requirements"
packages=$root/opt/python/lib/python$version/site-packages
cp -r --link --no-clobber "$environment/lib/python$version/site-packages/." "$packages" || true
rm -rf "$packages"/texc* "$root/work"
mkdir -p "$root/work/tests"
cp -r "$checkout/tests/python" "$root/work/tests"
cp -r "$checkout/examples" "${wheel[0]}" "$root/work"
inside sh -c 'pip install --quiet --no-deps --no-index --root-user-action ignore /work/*.whl'

step "The tests"
trap 'umount "$root/proc" "$root/dev/shm" "$root/dev"; rm -rf "$scratch"' EXIT
for folder in proc dev dev/shm; do mount --bind "/$folder" "$root/$folder"; done
inside sh -c 'cd /work && python -m pytest --quiet tests/python --ignore tests/python/test_cuda.py'
