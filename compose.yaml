# session-recall beside Hermes. docs/docker.md has the commands, and the entry for Hermes's config.yaml.
services:
  session-recall:
    build: .
    command: [serve, --http, --host, 0.0.0.0]
    # Hermes's home is private to its user.
    user: ${AGENT_UID:?set it to the output of id -u}:${AGENT_GID:?set it to the output of id -g}
    environment:
      SESSION_RECALL_TOKEN: ${SESSION_RECALL_TOKEN:?set it to a long random string}
      SESSION_RECALL_ALLOWED_HOSTS: session-recall
    volumes:
      # The folder, not state.db alone: the latest messages are in the -wal file beside it.
      - type: bind
        source: ${HERMES_HOME:-~/.hermes}
        target: /history/.hermes
        read_only: true
      - archive:/data
    ports:
      - 127.0.0.1:8765:8765
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  hermes:
    image: nousresearch/hermes-agent
    command: [gateway, run]
    environment:
      HERMES_UID: ${AGENT_UID}
      HERMES_GID: ${AGENT_GID}
      SESSION_RECALL_TOKEN: ${SESSION_RECALL_TOKEN}
    volumes:
      - ${HERMES_HOME:-~/.hermes}:/opt/data
    depends_on:
      session-recall:
        condition: service_healthy
    restart: unless-stopped

  # A hub, on either store. Each starts only when it is named; see docs/hub.md.
  hub: &hub
    profiles: [hub]
    build: .
    command: [hub, serve, --host, 0.0.0.0, --port, "8767"]
    environment:
      SESSION_RECALL_ALLOWED_HOSTS: ${HUB_HOST_NAME:-localhost}
    volumes:
      - hub:/data
    # For a proxy with TLS on this machine.
    ports:
      - 127.0.0.1:8767:8767
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  # It has the same volume only so that `hub move` finds the SQLite hub.
  hub-on-opensearch:
    <<: *hub
    profiles: [opensearch]
    build:
      context: .
      args:
        EXTRAS: "[opensearch]"
    environment:
      SESSION_RECALL_ALLOWED_HOSTS: ${HUB_HOST_NAME:-localhost}
      SESSION_RECALL_OPENSEARCH: http://opensearch:9200
    networks: [default, store]
    depends_on:
      opensearch:
        condition: service_healthy

  opensearch:
    profiles: [opensearch]
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      # Only the hub is on its network. A cluster that others can reach needs TLS and a password.
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
    networks: [store]
    volumes:
      - opensearch:/usr/share/opensearch/data
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:9200/_cluster/health?wait_for_status=yellow"]
      start_period: 2m
    restart: unless-stopped

networks:
  store:
    internal: true

volumes:
  archive:
  hub:
  opensearch:
