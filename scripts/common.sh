# Shared by the scripts in this folder. Tools are installed once, outside the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
tools=${XDG_CACHE_HOME:-$HOME/.cache}/portolan-tests
venv=$tools/venv
export CGO_ENABLED=0 AWS_EC2_METADATA_DISABLED=true

# Installs Python packages, with the arguments of "pip install".
pip_install() {
  [ -x "$venv/bin/pip" ] || python3 -m venv "$venv" || return
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@"
}

# The web pages are tested in the Chromium on the PATH, or the one that TEST_CHROMIUM names.
has_chromium() { command -v "${TEST_CHROMIUM:-chromium}" >/dev/null; }

# Installs a Go program, given as package@version and then any flags of the build, and prints its path.
go_install() {
  local name=${1%@*}
  local dir=$tools/${name##*/}-${1#*@}
  [ -x "$dir/${name##*/}" ] || GOBIN=$dir go install "${@:2}" "$1" >&2 || return
  echo "$dir/${name##*/}"
}

# Makes builds quicker and the program smaller. The tag leaves out a transport of Google's client that is never
# used. The clouds' clients are large and wait for the network, so they are compiled without inlining.
lean_builds() {
  export GOFLAGS="-trimpath -tags=disable_grpc_modules"
  local modules
  for modules in github.com/{aws,Azure} cloud.google.com google.golang.org go.{opentelemetry.io,mongodb.org}; do
    GOFLAGS+=" -gcflags=$modules/...=-l"
  done
}
