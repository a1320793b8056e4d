# shellcheck shell=sh disable=SC2154
# Sourced with $root set to the checkout.

# ensure_venv [FILE...]: bring .venv up to date, with these further requirements files.
# When it already is, no Python starts. The checksums hold full paths, so a moved checkout is noticed.
ensure_venv() {
  _wanted=$(cksum "$root/requirements/runtime.txt" "$root/requirements/build.txt" "$root/pyproject.toml" "$@")
  case $(cat "$root/.venv/crows.installed" 2>/dev/null) in
    "$_wanted"*) [ -x "$root/.venv/bin/python" ] && [ -f "$root/.venv/bin/crows" ] && return ;;
  esac
  _python=$(find_python) || exit 2
  "$_python" -Iu "$root/scripts/make_venv.py" "$_wanted" </dev/null >&2 || exit
}

find_python() {
  _lacking=''
  for _name in python3 python3.14 python3.13 python3.12 python3.11 python; do
    _version=$("$_name" -Ic 'import sys; v = sys.version_info; assert v >= (3, 11); print("%d.%d" % v[:2])' \
      </dev/null 2>/dev/null) || continue
    "$_name" -Ic 'import ensurepip, venv' </dev/null 2>/dev/null && echo "$_name" && return
    _lacking=${_lacking:-$_version}
  done
  if [ -n "$_lacking" ]; then
    echo "Python $_lacking has no venv module. On Debian or Ubuntu: sudo apt install python$_lacking-venv" >&2
  else
    echo "crows needs Python 3.11 or later on PATH. Install it with" \
      "'sudo apt install python3-venv' or 'brew install python', or from python.org." >&2
  fi
  return 1
}
