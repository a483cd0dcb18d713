# Starts nodes of OpenSearch on loopback, in $scratch. OPENSEARCH_TOOLS may name an installed copy.
# shellcheck shell=bash disable=SC2154

opensearch_tools=${OPENSEARCH_TOOLS:-$scratch/opensearch}
# Node N takes this port plus N for HTTP, and the tenth after that for the other nodes.
opensearch_port=${OPENSEARCH_PORT:-19200}
opensearch_pids=()

install_opensearch() {
  local home=$opensearch_tools/libexec/opensearch
  [ -d "$home" ] || micromamba create --quiet --yes -p "$opensearch_tools" -c conda-forge opensearch=3.5
  mkdir -p "$home/plugins" "$home/extensions"
  chmod a+rwx "$home/logs"
  chmod a+x "$scratch"
}

opensearch_url() { echo "http://127.0.0.1:$((opensearch_port + $1))"; }

# Takes the node's number and the size of its heap. Node 1 alone manages the cluster, since two
# managers have no majority once either is gone.
start_opensearch() {
  local home=$opensearch_tools/libexec/opensearch own=$scratch/node-$1 roles=data as=()
  [ "$1" != 1 ] || roles=data,cluster_manager
  mkdir -p "$own/tmp"
  cp -R "$home/config" "$own/"
  cat > "$own/config/opensearch.yml" <<END
cluster.name: whydex
node.name: node-$1
node.roles: [$roles]
network.host: 127.0.0.1
http.port: $((opensearch_port + $1))
transport.port: $((opensearch_port + $1 + 10))
path.data: $own/data
path.logs: $own/logs
discovery.seed_hosts: ["127.0.0.1:$((opensearch_port + 11))"]
cluster.initial_cluster_manager_nodes: [node-1]
cluster.routing.allocation.disk.threshold_enabled: false
END
  if [ "$(id -u)" = 0 ]; then
    chown -R nobody "$own"
    as=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
  fi
  OPENSEARCH_JAVA_HOME=$opensearch_tools/lib/jvm OPENSEARCH_PATH_CONF=$own/config OPENSEARCH_TMPDIR=$own/tmp \
    OPENSEARCH_JAVA_OPTS="-Xms$2 -Xmx$2" "${as[@]}" "$home/bin/opensearch" > "$own.log" 2>&1 &
  opensearch_pids[$1]=$!
}

# Takes the number of nodes.
await_opensearch() {
  curl --silent --show-error --fail --noproxy '*' --output /dev/null --retry 200 --retry-delay 2 --retry-all-errors \
    "$(opensearch_url 1)/_cluster/health?wait_for_nodes=$1&timeout=1s" 2> /dev/null ||
    { tail -n 30 "$scratch"/node-*.log; return 1; }
}

stop_opensearch() {
  kill -KILL "${opensearch_pids[@]}" 2> /dev/null || true
}
