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

for compiler in $(<"$source/compilers.txt"); do
  command -v "$compiler" >/dev/null && continue
  case "$compiler" in
    gcc) install "gcc libc6-dev" "gcc libasan libubsan" ;;
    g++) install g++ "gcc-c++ libasan libubsan" ;;
    node) install nodejs nodejs ;;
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
if ! pip_install --constraint "$source/constraints.txt"; then
  echo "This image can't have the library versions of the export. Taking the nearest." >&2
  pip_install
fi

chmod -R go-rwx "$source"
"$venv/bin/grader" --version
