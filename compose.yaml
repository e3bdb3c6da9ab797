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

volumes:
  archive:
