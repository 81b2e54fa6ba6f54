#!/usr/bin/env bash
#SBATCH --job-name=remgpu
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --time=1:00:00
#
# Serves an allocation's GPUs, with a server on each of its nodes.
# Usage: sbatch [OPTION]... remgpu.sbatch [COMMAND [ARGUMENT]...]
#
# With a command, runs it as a client and ends with its status. Without, serves until the allocation
# ends. Clients elsewhere source remgpu-JOBID/env, in a working directory that all nodes must share.
set -euo pipefail
: "${SLURM_JOB_ID:?submit this with sbatch}"
hash remgpu openssl

access=$PWD/remgpu-$SLURM_JOB_ID

# Runs on each node. Its key and state stay on the node's own disk, which SQLite needs.
serve_node() {
    local access=$1 cache host line server
    host=$(hostname --fqdn || hostname)
    private=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/remgpu-$SLURM_JOB_ID.XXXXXX")
    # Slurm signals the whole step, which would otherwise end this rm and leave the key.
    trap 'trap "" USR1 TERM; rm -rf "$private"' EXIT
    # Not the host's settings, to whose basicConstraints OpenSSL 1.1.1 would add a second.
    printf '[req]\ndistinguished_name = name\n[name]\n' > "$private/openssl.cnf"
    openssl req -config "$private/openssl.cnf" -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 366 \
        -subj "/CN=remgpu-$SLURM_JOB_ID-$SLURM_NODEID" -addext "subjectAltName=DNS:$host" \
        -addext basicConstraints=critical,CA:FALSE -keyout "$private/server.key" -out "$private/server.pem"
    cp "$access/remgpu.toml" "$private"
    cp "$private/server.pem" "$access/$SLURM_NODEID.pem"

    # It outlasts the job, so that only a user's first job on a kind of card compiles kernels.
    cache=${REMGPU__KERNEL_CACHE:-${XDG_CACHE_HOME:-${HOME:-$private}/.cache}/remgpu/kernels}
    mkfifo "$private/output"
    # Slurm may kill the helper that would clear the workers' scratch space.
    TMPDIR=$private remgpu serve --config "$private/remgpu.toml" --kernel-cache "$cache" \
        --grace 20 > "$private/output" &
    server=$!
    trap 'kill "$server"' USR1 TERM
    read -r line < "$private/output" && echo "https://$host:${line##*:}" > "$access/$SLURM_NODEID.url"
    while kill -0 "$server" 2> /dev/null; do wait "$server" || true; done
    wait "$server"
}

stop() {
    trap '' USR1 TERM
    rm -f "$access/env"
    # srun answers SIGTERM by killing its tasks, but passes this one on.
    [ -z "${servers:-}" ] || { kill -USR1 "$servers" 2> /dev/null && wait "$servers"; } || true
    rm -rf "$access"
}

# A requeued job has the same id.
rm -rf "$access"
mkdir -m 700 "$access"
trap stop EXIT
trap 'exit 143' TERM

cat > "$access/remgpu.toml" <<END
listen = "0.0.0.0:0"
state_dir = "state"
require_gpu = true
tls = { certificate = "server.pem", key = "server.key" }
tenants.allocation = { tokens = ["$(remgpu token --out "$access/token")"], admin = true }
END

# --overlap leaves the allocation open to the command's own job steps.
srun --overlap --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 \
    --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit \
    bash -euc "$(declare -f serve_node); serve_node \"\$1\"" remgpu "$access" &
servers=$!
until [ "$(find "$access" -name '*.url' -size +0 | wc -l)" = "$SLURM_JOB_NUM_NODES" ]; do
    kill -0 "$servers" 2> /dev/null || { echo "a server did not start" >&2; exit 1; }
    sleep 0.2
done

cat "$access"/*.pem > "$access/ca.crt"
export REMGPU_SERVER REMGPU_TOKEN_FILE=$access/token REMGPU_CA_FILE=$access/ca.crt
REMGPU_SERVER=$(cat "$access"/*.url | paste -sd,)
unset REMGPU_TOKEN
printf 'unset REMGPU_TOKEN\nexport REMGPU_SERVER=%q REMGPU_TOKEN_FILE=%q REMGPU_CA_FILE=%q\n' \
    "$REMGPU_SERVER" "$REMGPU_TOKEN_FILE" "$REMGPU_CA_FILE" > "$access/env.new"
mv "$access/env.new" "$access/env"
echo "serving at $REMGPU_SERVER; clients source $access/env" >&2

if [ $# -gt 0 ]; then
    "$@" &
    wait $!
else
    wait "$servers"
fi
