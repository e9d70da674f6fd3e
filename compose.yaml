# The engine in a container, which comes back after a reboot. docs/setting-up.md has the steps.
# DREW_HOME is an absolute path. It holds the config, the secrets and audit_dir.
services:
  engine:
    build:
      context: .
      dockerfile: engine/Dockerfile
    image: drew-engine
    container_name: ${DREW_CONTAINER:-drew}
    restart: unless-stopped
    init: true
    environment:
      DREW_IN_CONTAINER: ${DREW_HOME:?set DREW_HOME to an absolute path}
      DREW_CONFIG: ${DREW_HOME}/drew.toml
      DREW_CONTAINER: ${DREW_CONTAINER:-drew}
      DREW_SOCKET_VOLUME: ${DREW_CONTAINER:-drew}-sockets
      TZ: ${TZ:-UTC}
    volumes:
      # Turns are containers beside this one, so a path has to mean the same here and to Docker.
      - ${DREW_HOME}:${DREW_HOME}
      - /var/run/docker.sock:/var/run/docker.sock
      # Docker Desktop shares sockets between containers, but not through a folder of the Mac.
      - sockets:/sockets
    # For webhooks, with webhook_listen = "0.0.0.0:8787":
    # ports: ["127.0.0.1:8787:8787"]

volumes:
  sockets:
    name: ${DREW_CONTAINER:-drew}-sockets
