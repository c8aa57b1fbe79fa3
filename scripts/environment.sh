# Sourced by the other scripts: goes to the repository's root, names the cache, and installs what is missing.
# Everything that is built or generated lives in the cache, so that a fresh clone reuses it.

cd "$(dirname "${BASH_SOURCE[0]}")/.."
cache="${XDG_CACHE_HOME:-$HOME/.cache}/tricklehouse"
venv="$cache/venv"
clients=crates/tricklehouse/tests/clients
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$cache/target}"

# install_packages WHAT PACKAGE...
install_packages() {
    local what="$1" as_root=()
    shift
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    if ! command -v apt-get >/dev/null || ! command -v "${as_root[0]:-apt-get}" >/dev/null; then
        echo "Please install $what, and run this again. Only apt-get, as root or with sudo, is tried for you." >&2
        exit 1
    fi
    echo "Installing $* with apt-get" >&2
    ${as_root[@]+"${as_root[@]}"} sh -c \
        'apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"' sh "$@"
}

find_postgres() {
    local folder
    for folder in "${PG_BIN:-}" $(printf '%s\n' /usr/lib/postgresql/*/bin | sort -rV) "$(pg_config --bindir 2>/dev/null)"; do
        if [ -n "$folder" ] && [ -x "$folder/initdb" ] && [ -x "$folder/psql" ] && [ -x "$folder/pgbench" ]; then
            export PG_BIN="$folder"
            return
        fi
    done
    return 1
}

# Exports PG_BIN, the folder of PostgreSQL's programs.
need_postgres() {
    find_postgres && return
    install_packages "PostgreSQL 14 or later (set PG_BIN to the folder of initdb, psql and pgbench)" postgresql
    find_postgres || { echo "PostgreSQL's programs were not found: set PG_BIN to their folder." >&2; exit 1; }
}

# need_venv FOLDER REQUIREMENTS [PIP_OPTION...]: brings a virtual environment up to a file of requirements.
need_venv() {
    local folder="$1" requirements="$2"
    shift 2
    cmp -s "$requirements" "$folder/requirements.txt" && "$folder/bin/python" -c '' 2>/dev/null && return
    python3 -c 'import ensurepip' 2>/dev/null || install_packages "Python 3.11 or later, with venv" python3 python3-venv
    python3 -c 'import sys; sys.exit("Python 3.11 or later is needed." if sys.version_info < (3, 11) else 0)'
    python3 -m venv --clear "$folder"
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$requirements" "$@"
    cp "$requirements" "$folder/requirements.txt"
}

need_python() {
    need_venv "$venv" bench/requirements.txt
}

# Fills $cache/clients, where the tests look for the drivers and tools that the programs in $clients use.
need_clients() {
    local folder="$cache/clients" jar="${PGJDBC_JAR:-/usr/share/java/postgresql.jar}"
    need_venv "$folder/venv" "$clients/python/requirements.txt" --only-binary :all:

    command -v javac >/dev/null || install_packages "a JDK, 17 or later" default-jdk-headless
    [ -f "$jar" ] || install_packages "pgJDBC (set PGJDBC_JAR to its jar)" libpostgresql-jdbc-java
    ln -sf "$(realpath "$jar")" "$folder/postgresql.jar"

    command -v npm >/dev/null || install_packages "Node.js 18.18 or later, with npm" nodejs npm
    if ! cmp -s "$clients/node/package-lock.json" "$folder/node_modules/installed.json"; then
        cp "$clients"/node/package{,-lock}.json "$folder"
        (cd "$folder" && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error)
        cp "$clients/node/package-lock.json" "$folder/node_modules/installed.json"
    fi
}

# run_benchmark PROFILE ARGUMENT...: on the programs that are already built in that profile.
run_benchmark() {
    local profile="$1"
    shift
    PYTHONPATH=bench "$venv/bin/python" -u -m harness --programs "$CARGO_TARGET_DIR/$profile" --cache "$cache" "$@"
}
