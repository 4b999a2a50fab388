# Sourced by the checks of the packages. It gives them a scratch folder outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

export TEXC_CACHE=off
# With the flags of build/, ccache has all objects already.
if [[ -f $checkout/build/CMakeCache.txt ]]; then
  TEXC_WARNINGS_AS_ERRORS=$(sed -n 's/^TEXC_WARNINGS_AS_ERRORS:.*=//p' "$checkout/build/CMakeCache.txt")
  export TEXC_WARNINGS_AS_ERRORS
fi

step() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the URL of a git repository of the files as they are now, committed or not.
git_url() {
  local git=(git --git-dir "$scratch/texc.git" --work-tree "$checkout" -C "$checkout")
  git init --quiet --bare --initial-branch main "$scratch/texc.git"
  "${git[@]}" add --all
  "${git[@]}" -c user.name=texc -c user.email= commit --quiet --no-gpg-sign --message Snapshot
  echo "file://$scratch/texc.git"
}

# expect_working_command PATH
expect_working_command() {
  [[ $("$1" run "$checkout/examples/two_matrices.te") == *float32* ]] || fail "$1 prints no result"
}

# expect_advice WORDS COMMAND... expects the command to fail, and to say the words.
expect_advice() {
  ! "${@:2}" >advice.log 2>&1 || fail "$2 did not fail"
  grep --quiet "$1" advice.log || fail "$2 did not say '$1', but: $(cat advice.log)"
}
