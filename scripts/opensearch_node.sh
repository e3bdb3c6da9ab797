#!/usr/bin/env bash
# Runs one small OpenSearch node on loopback, for tests and benchmarks. It has no TLS and no password.
#   scripts/opensearch_node.sh CONDA_PREFIX FOLDER PORT [ALL THE CLUSTER'S PORTS...]
# Nodes talk to each other 100 above their PORT. HEAP sets the heap (default 512m), and JVM_OPTION one more option.
set -euo pipefail
prefix=$1 folder=$2 port=$3
shift 3
installed=$prefix/libexec/opensearch

mkdir -p "$installed/plugins" "$folder"/{config,data,logs,tmp}
cp "$installed/config/log4j2.properties" "$folder/config/"
cat >"$folder/config/jvm.options" <<END
-Xms${HEAP:-512m}
-Xmx${HEAP:-512m}
-XX:+UseSerialGC
${JVM_OPTION:-}
-Djava.io.tmpdir=$folder/tmp
-javaagent:agent/opensearch-agent.jar
END
{
    echo "node.name: node-$port"
    echo "network.host: 127.0.0.1"
    echo "http.port: $port"
    echo "transport.port: $((port + 100))"
    echo "path.data: $folder/data"
    echo "path.logs: $folder/logs"
    echo "cluster.routing.allocation.disk.threshold_enabled: false"
    if (($# == 0)); then
        echo "discovery.type: single-node"
    else
        echo "discovery.seed_hosts: [$(for each; do printf '"127.0.0.1:%d",' $((each + 100)); done)]"
        echo "cluster.initial_cluster_manager_nodes: [$(printf 'node-%d,' "$@")]"
    fi
} >"$folder/config/opensearch.yml"

export OPENSEARCH_JAVA_HOME=$prefix/lib/jvm OPENSEARCH_PATH_CONF=$folder/config OPENSEARCH_TMPDIR=$folder/tmp
if [[ $EUID == 0 ]]; then
    # OpenSearch refuses to run as root.
    chown -R 65534:65534 "$folder"
    exec setpriv --reuid=65534 --regid=65534 --clear-groups "$installed/bin/opensearch"
fi
exec "$installed/bin/opensearch"
