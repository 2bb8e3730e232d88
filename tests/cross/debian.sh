# shellcheck shell=bash disable=SC2154
# Fetches Debian's packages with lists of its own, so that the machine's apt settings stay as they
# are. Needs `root`.

# apt_for KIND ARCHITECTURE RELEASE ARGUMENT...: apt-get, as if nothing were installed. KIND is deb
# or deb-src, and an empty RELEASE is this machine's.
apt_for() {
  local home=$root/apt/$1-$2-$3
  local options=(-qq -o "Dir::Etc::SourceList=$home/sources.list" -o "Dir::Etc::SourceParts=$home/parts"
    -o "Dir::State::Lists=$home/lists" -o "Dir::State::status=$home/status" -o "Dir::Cache=$home"
    -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o Acquire::Languages=none
    -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
  mkdir -p "$home"/{parts,lists/partial,archives/partial}
  (
    flock 9
    if [[ ! -e $home/status ]]; then
      [[ -n $(apt-get indextargets 'Label: Debian') ]] || apt-get update -qq
      apt-get indextargets --format "$1 \$(REPO_URI) ${3:-\$(CODENAME)} main" 'Label: Debian' \
        'Component: main' | sort -u >"$home/sources.list"
      apt-get "${options[@]}" -o Dir::State::status=/dev/null update
      touch "$home/status"
    fi
    apt-get "${options[@]}" "${@:4}" >/dev/null
  ) 9>"$home/lock"
}

# unpack DIRECTORY ARCHITECTURE RELEASE PACKAGE...: just those packages.
unpack() {
  [[ ! -e $1.complete ]] || return 0
  local debs deb
  debs=$(mktemp -d)
  mkdir -p "$1"
  (cd "$debs" && apt_for deb "$2" "$3" download "${@:4}")
  for deb in "$debs"/*.deb; do dpkg -x "$deb" "$1"; done
  rm -r "$debs"
  touch "$1.complete"
}

# unpack_libraries ARCHITECTURE: Debian's libdw and libcurl, with what they need but the C library,
# into $root/libraries/ARCHITECTURE.
unpack_libraries() {
  local to=$root/libraries/$1 deb
  [[ ! -e $to.complete ]] || return 0
  mkdir -p "$to"
  apt_for deb "$1" '' install --download-only --no-install-recommends libdw1 libcurl4
  for deb in "$root/apt/deb-$1-"/archives/{lib,zlib}*.deb; do
    [[ $deb == */libc6_* ]] || dpkg -x "$deb" "$to"
  done
  touch "$to.complete"
}

# fetch_sources PACKAGE...: into $root/sources.
fetch_sources() {
  mkdir -p "$root/sources"
  local name
  for name; do
    [[ ! -e $root/sources/$name.complete ]] || continue
    (cd "$root/sources" && apt_for deb-src amd64 '' source "$name")
    touch "$root/sources/$name.complete"
  done
}
