# Sourced by the scripts beside it: `ensure_venv FOLDER REQUIREMENT PIP_OPTION` leaves Sayso installed there.

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd -P)

find_python() {
    for candidate in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "Sayso needs Python 3.11 or later. Install it, or set PYTHON to its path." >&2
    return 1
}

ensure_venv() {
    # The checkout's path counts too: a virtual environment does not survive being moved.
    wanted=$(echo "$root" | cat - "$root/pyproject.toml" "$root/ops/constraints.txt" | cksum)
    if [ -x "$1/bin/python" ] && [ "$(cat "$1/installed" 2>/dev/null)" = "$wanted" ]; then
        return
    fi
    python=$(find_python)
    echo "Setting up $1. This is done once." >&2
    if ! "$python" -m venv --clear "$1" >&2; then
        echo "Cannot make a virtual environment. On Debian or Ubuntu: apt install python3-venv" >&2
        return 1
    fi
    if ! (cd "$root" && "$1/bin/python" -m pip install "$3" --constraint ops/constraints.txt --editable "$2") \
        >"$1/install.log" 2>&1 </dev/null; then
        tail -n 20 "$1/install.log" >&2
        echo "Installing failed. The whole log is in $1/install.log" >&2
        return 1
    fi
    echo "$wanted" >"$1/installed"
}
