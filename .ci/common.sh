# Shared by the scripts beside it. Each works in a scratch folder that is removed at exit.
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$checkout"

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# Show a command's output only if it fails.
quietly() { "$@" >"$scratch/log" 2>&1 || { cat "$scratch/log"; return 1; }; }

# Install Debian's package $2 unless the command $1 is there.
need() {
    command -v "$1" >/dev/null && return
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$2" >/dev/null
}

# The sdist of the last commit, and the wheel built from that sdist.
build_distributions() {
    python3 -m venv "$scratch/builder"
    "$scratch/builder/bin/pip" install -q build
    quietly "$scratch/builder/bin/python" -m build --outdir "$scratch/dist" .
    sdist=$(ls "$scratch"/dist/lacsh-*.tar.gz)
    wheel=$(ls "$scratch"/dist/lacsh-*-abi3-*.whl)
}

# Run the example twice from the environment $1, in an empty folder, with nothing else on PATH.
run_example() (
    cd "$(mktemp -d -p "$scratch")"
    env PATH="$1/bin" lacsh example
    cp lacsh-example/ranking.csv first.csv
    env PATH="$1/bin" lacsh example >/dev/null
    cmp first.csv lacsh-example/ranking.csv
    grep -q '^NOR,' first.csv
    test -s lacsh-example/report.html
)
