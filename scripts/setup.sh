# Sourced by the other scripts: installs what is missing, and puts .venv on the PATH.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# require_command COMMAND PACKAGE...: install the packages unless COMMAND is on the PATH.
require_command() {
  command -v "$1" >/dev/null || { echo "$1 is missing." >&2; install_packages "${@:2}"; }
}

# install_packages PACKAGE...: install the Debian packages, or exit with instructions.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "Install your system's version of the Debian packages '$*', and run this again." >&2
    exit 2
  fi
  echo "Installing $* with apt-get." >&2
  local as_root=()
  [[ $(id -u) == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# set_up_environment [OPTION...]: install Coq, uv and whytac. The options go to `uv sync`.
set_up_environment() {
  command -v rocq >/dev/null || require_command coqc coq libcoq-stdlib
  PATH=$PATH:$root/.tools/bin
  if ! command -v uv >/dev/null; then
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    echo "Installing uv in .tools." >&2
    python3 -m venv "$root/.tools"
    "$root/.tools/bin/pip" install --quiet uv
  fi
  [[ -d $root/.venv ]] || echo "Installing whytac in .venv." >&2
  uv sync --quiet --frozen --inexact --project "$root" "$@"
  PATH=$root/.venv/bin:$PATH
  python -m compileall -q "$root/src"
}
