# shellcheck shell=bash
# A Kubernetes control plane, with nodes that exist only as objects.
# shellcheck disable=SC2154 # common.sh sets work.

start_cluster() {
    local token keys=$work/cluster
    token=$(openssl rand -hex 16)
    mkdir "$keys"
    certify "$keys" localhost
    echo "$token,admin,1,system:masters" > "$keys/tokens.csv"
    export KUBECONFIG=$keys/kubeconfig
    {
        kubectl config set-cluster check --server https://localhost:6443 --certificate-authority "$keys/server.pem"
        kubectl config set-credentials admin --token "$token"
        kubectl config set-context check --cluster check --user admin
        kubectl config use-context check
    } > /dev/null

    background etcd etcd --data-dir "$keys/etcd"
    background apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 \
        --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
        --tls-cert-file "$keys/server.pem" --tls-private-key-file "$keys/server.key" \
        --token-auth-file "$keys/tokens.csv" --authorization-mode RBAC \
        --service-account-issuer check --service-account-key-file "$keys/server.pem" \
        --service-account-signing-key-file "$keys/server.key" --disable-admission-plugins TaintNodesByCondition
    eventually "kube-apiserver is ready" kubectl get --raw /readyz
    background controllers kube-controller-manager --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false \
        --controllers statefulset,job,serviceaccount,disruption,endpointslice,persistentvolume-binder
    background scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false
}

# add_node NAME GPUS
add_node() {
    kubectl create -f - > /dev/null <<END
apiVersion: v1
kind: Node
metadata: { name: $1, labels: { kubernetes.io/hostname: $1 } }
spec: { taints: [{ key: nvidia.com/gpu, effect: NoSchedule }] }
status: { capacity: { cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: $2 } }
END
}

# add_volume [ACCESS_MODE]
add_volume() {
    kubectl create -f - > /dev/null <<END
apiVersion: v1
kind: PersistentVolume
metadata: { generateName: disk- }
spec: { capacity: { storage: 20Gi }, accessModes: [${1:-ReadWriteOnce}], hostPath: { path: /unused } }
END
}

add_restricted_namespace() {
    kubectl create namespace "$1"
    kubectl label namespace "$1" pod-security.kubernetes.io/{enforce,warn}=restricted
} > /dev/null

# placement NAMESPACE: how many pods each node has, and how many have been found no node.
placement() {
    kubectl get pods --namespace "$1" --output json | jq -r '
        [.items[] | .spec.nodeName // .status.conditions[0].reason] | group_by(.) | map("\(.[0])=\(length)") | join(" ")'
}
