#!/usr/bin/env bash
# Runs once, when Gradescope builds the image. Its own runner needs the system's python3 as it
# is, so the grader gets a virtual environment.
set -euo pipefail
root="${AUTOGRADER_ROOT:-/autograder}"
source="$root/source"
venv="$root/grader-venv"

# install APT_PACKAGES DNF_PACKAGES
# shellcheck disable=SC2086
install() {
  if command -v apt-get >/dev/null; then
    apt-get update -q
    DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends $1
  else
    dnf install -y $2
  fi
}

find_python() {
  for name in python3 python3.14 python3.13 python3.12 python3.11 python3.10; do
    if "$name" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
      echo "$name"
      return
    fi
  done
  return 1
}

# Ubuntu 22.04 has Node.js 12, which has no test runner. So take the export's own version.
install_node() {
  local version machine=x64
  version=$(<"$source/node-version.txt")
  [[ $(node --version 2>/dev/null) != "$version" ]] || return 0
  [[ $(uname -m) != aarch64 ]] || machine=arm64
  local from="${NODEJS_ORG_MIRROR:-https://nodejs.org/dist}/$version"
  local archive="node-$version-linux-$machine.tar.gz"
  command -v curl >/dev/null || install "curl ca-certificates" curl
  mkdir -p "$root/node"
  if ! (cd "$root/node" &&
    curl -fsSL -O "$from/$archive" -O "$from/SHASUMS256.txt" &&
    sha256sum --check --ignore-missing --quiet SHASUMS256.txt &&
    tar -xzf "$archive" --strip-components=1 --no-same-owner && rm "$archive"); then
    echo "This lab needs Node.js $version, which could not be had from $from." >&2
    exit 1
  fi
}

for compiler in $(<"$source/compilers.txt"); do
  [[ $compiler != node ]] || install_node
  command -v "$compiler" >/dev/null && continue
  case "$compiler" in
    gcc) install "gcc libc6-dev" "gcc libasan libubsan" ;;
    g++) install g++ "gcc-c++ libasan libubsan" ;;
    javac) install openjdk-17-jdk-headless java-17-openjdk-devel ||
      install default-jdk-headless java-devel ;;
  esac
done

for package in $(<"$source/frameworks.txt"); do
  dpkg -s "$package" >/dev/null 2>&1 || install "$package" "$package"
done

find_python >/dev/null || install python3-venv python3.12
if ! python=$(find_python); then
  echo "grader needs Python 3.10 or later. Choose Ubuntu 22.04 or later as the base image." >&2
  exit 1
fi
"$python" -m venv --clear "$venv"

pip_install() {
  "$venv/bin/python" -m pip install --quiet --no-cache-dir --disable-pip-version-check \
    "$source"/*.whl --requirement "$source/requirements.txt" "$@"
}

# Print the pins that this image's Python can meet, and name the others.
possible_pins() {
  local pin scratch
  scratch=$(mktemp -d)
  for pin in $(<"$source/constraints.txt"); do
    if "$venv/bin/python" -m pip download --no-deps --dest "$scratch" "$pin" >/dev/null 2>&1; then
      echo "$pin"
    else
      echo "This image can't have $pin, so it gets the newest version that it can have." >&2
    fi
  done
  rm -r "$scratch"
}

if ! pip_install --constraint "$source/constraints.txt" 2>/dev/null; then
  possible_pins >"$source/possible.txt"
  if ! pip_install --constraint "$source/possible.txt"; then
    echo "The other versions of the export don't fit together here, so none is kept." >&2
    pip_install
  fi
fi

chmod -R go-rwx "$source"
"$venv/bin/grader" --version
