# shellcheck shell=bash
# Sourced by the other scripts, from the top of the checkout.

# For other projects' code, which every checkout can share.
# shellcheck disable=SC2034
tool_cache=${XDG_CACHE_HOME:-$HOME/.cache}/stackbeat

# from_conda LINK [OPTION or PACKAGE]...: links to packages from conda-forge, in the cache.
from_conda() {
  local home
  home=$tool_cache/tools-$(cksum <<<"${*:2}" | cut -d' ' -f1)
  if [[ ! -e $home/complete ]]; then
    command -v micromamba >/dev/null || { echo "This needs micromamba, to install ${*:2}" >&2 && exit 1; }
    micromamba create --quiet --yes --prefix "$home" --channel conda-forge "${@:2}"
    touch "$home/complete"
  fi
  ln -sfn "$home" "$1"
}

# configure DIRECTORY [CMAKE OPTION]...
configure() {
  local directory=$1
  shift
  [[ -e $directory/CMakeCache.txt ]] || set -- -G Ninja "$@"
  [[ -z ${CI:-} ]] || set -- -DSTACKBEAT_WERROR=ON "$@"
  cmake -S . -B "$directory" "$@" >/dev/null
}

# The same, then builds.
build() {
  configure "$@"
  cmake --build "$1" --parallel "$(nproc)"
}

# run_lanes DIRECTORY LANES [CTEST OPTION]...: builds the driver, and runs the tests whose label is
# one of LANES, which are separated by "|". Adds to the count that closing_count prints.
passed=0 failed=0 skipped=0
run_lanes() {
  local log=$1/ctest.log status=0
  cmake --build "$1" --target test_driver >/dev/null
  # One more than there are cores, since tests also wait.
  "${ctest_runner[@]}" ctest --test-dir "$1" --label-regex "^($2)\$" --parallel $(($(nproc) + 1)) \
    --output-on-failure --no-tests=error --no-label-summary "${@:3}" | tee "$log" |
    { grep --line-buffered -v '^ *Start ' || true; } || status=$?
  # These include the skipped parts of tests that passed.
  local skips results good left_out
  mapfile -t skips < <(sed -n '/^Command/!s/.*SKIPPED: /SKIPPED: /p' "$1/Testing/Temporary/LastTest.log")
  ((${#skips[@]} == 0)) || printf '%s\n' "${skips[@]}"
  results=$(grep -cE '^ *[0-9]+/[0-9]+ Test' "$log" || true)
  good=$(grep -cE '^ *[0-9]+/[0-9]+ Test.* Passed ' "$log" || true)
  left_out=$(grep -cE '^ *[0-9]+/[0-9]+ Test.*Skipped ' "$log" || true)
  ((status == 0 || results > good + left_out)) || results=$((results + 1))
  passed=$((passed + good)) skipped=$((skipped + ${#skips[@]}))
  failed=$((failed + results - good - left_out))
}
ctest_runner=()

closing_count() {
  echo "$passed passed, $failed failed, $skipped skipped"
  ((failed == 0))
}

# Go fetches the version that the tests name by itself from 1.21 on. An older one can still download it.
use_recent_go() {
  command -v go >/dev/null || return 0
  export GOTOOLCHAIN=auto
  # Go only drives the tests. These nearly halve the time that compiling their dependencies takes.
  local flags cheaply="'-gcflags=all=-l -dwarf=false'"
  flags=$(go env GOFLAGS)
  [[ $flags == *"$cheaply"* ]] || export GOFLAGS="$flags $cheaply" GOGC=400
  local minor wanted root
  minor=$(go env GOVERSION | cut -d. -f2 | tr -dc 0-9)
  ((minor < 21)) || return 0
  wanted=$(sed -n 's/^go //p' tests/e2e/go.mod)
  echo "Downloading Go $wanted into the module cache"
  root=$(cd / && go mod download -json "golang.org/toolchain@v0.0.1-go$wanted.linux-amd64" |
    sed -n 's/.*"Dir": "\(.*\)".*/\1/p')
  chmod -R +x "$root/bin" "$root/pkg/tool"
  export PATH=$root/bin:$PATH
}
