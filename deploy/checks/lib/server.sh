# shellcheck shell=bash
# What every way of running a server is given, and must then be able to do.
# shellcheck disable=SC2154 # common.sh sets work.

# certify FOLDER NAME...: a self-signed server.pem and its server.key.
certify() {
    local names
    names=$(printf 'DNS:%s,' "${@:2}")
    # Not the host's settings, to whose basicConstraints OpenSSL 1.1.1 would add a second.
    openssl req -config <(printf '[req]\ndistinguished_name = name\n[name]\n') \
        -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=remgpu \
        -addext "subjectAltName=${names%,}" -addext basicConstraints=critical,CA:FALSE \
        -keyout "$1/server.key" -out "$1/server.pem" 2> "$work/openssl.log"
    export REMGPU_CA_FILE=$1/server.pem
}

# Prints a tenant's table, whose token is in $work/NAME.token.
tenant() { printf '[tenants.%s]\ntokens = ["%s"]\n' "$1" "$(remgpu token --out "$work/$1.token")"; }

# configure_host GROUP: /etc/remgpu as docs/deploy.md makes it, and a client's variables for it.
configure_host() {
    mkdir /etc/remgpu
    certify /etc/remgpu gpu-node
    cat > /etc/remgpu/remgpu.toml <<END
listen = "0.0.0.0:50051"
tls = { certificate = "server.pem", key = "server.key" }
$(tenant research)
END
    chgrp "$1" /etc/remgpu/server.key
    chmod 640 /etc/remgpu/server.key
    export REMGPU_SERVER=https://gpu-node:50051 REMGPU_TOKEN_FILE=$work/research.token
}

# The demo fails unless it matches NIST's certified values.
check_demo() { succeeds "the demo" remgpu demo --server "$REMGPU_SERVER"; }

# check_sandbox FILE: a client's kernel runs, and cannot include FILE, which the server has read.
check_sandbox() {
    local launch=(scale --device opencl --global 3 "inout:$work/x.npy:$work/y.npy" float32:2)
    echo 1 2 2 | remgpu blas copy - --dtype float32 --out "$work/x.npy"
    echo 'kernel void scale(global float* x, float a) { x[get_global_id(0)] *= a; }' > "$work/scale.cl"
    remgpu kernel "$work/scale.cl" "${launch[@]}"
    expect "a client's kernel runs in a worker" 6 "$(remgpu blas nrm2 "$work/y.npy")"
    echo "#include \"$1\"" > "$work/include.cl"
    refused "the worker cannot read $1" "$1.*permission denied" remgpu kernel "$work/include.cl" "${launch[@]}"
}

# check_unprivileged PID USER_ID
check_unprivileged() {
    expect "the server has user $2, no capabilities, no new privileges and a seccomp filter" \
        "$2 0000000000000000 1 2" \
        "$(awk '/^(Uid|CapBnd|NoNewPrivs|Seccomp):/ { print $2 }' "/proc/$1/status" | xargs)"
}

# Prints the id of a new job, whose result is 5.
submit_job() {
    echo 3 4 | remgpu blas copy - --out "$work/sides.npy"
    cat > "$work/job.toml" <<END
outputs = ["length"]
inputs.x = "sides.npy"
buffers.length = { type = "float64", shape = [1] }
steps = [{ op = "nrm2", x = "x", result = "length" }]
END
    remgpu job submit "$work/job.toml"
}

# check_job WHAT ID
check_job() {
    local results
    results=$(mktemp -d)
    { remgpu job wait "$2" && remgpu job fetch "$2" --out "$results"; } &> "$work/job.log"
    expect "$1" 5 "$(remgpu blas asum "$results/length.npy")"
}
