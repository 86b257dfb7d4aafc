# docs/deployment.md says how to start it. Ports open on this machine only, unless BIND_ADDRESS is set.
name: retinode

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    RETINODE_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    RETINODE_DATABASE_URL: postgresql+psycopg://retinode:${POSTGRES_PASSWORD:?set it in .env}@postgres/retinode
  volumes:
    - data:/var/lib/retinode
    - ./compose.toml:/etc/retinode/retinode.toml:ro
    - ./tls:/etc/retinode/tls:ro
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  receiver:
    <<: *node
    command: [serve, --role, receiver]
    ports: ["${BIND_ADDRESS:-127.0.0.1}:11112:11112"]

  worker:
    <<: *node
    command: [serve, --role, worker]
    deploy:
      replicas: 2
      resources:
        limits: { memory: 4g }

  console:
    <<: *node
    command: [serve, --role, console]
    ports: ["${BIND_ADDRESS:-127.0.0.1}:8080:8080"]

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    # It keeps nothing on disk, since the ledger knows what is unfinished.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]

  postgres:
    image: postgres:15-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: retinode
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["ledger:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, retinode]
      interval: 5s

  orthanc:
    profiles: [trial]
    image: orthancteam/orthanc
    environment:
      ORTHANC__DICOM_AET: PACS
      ORTHANC__DICOM_MODALITIES: '{"retinode": ["RETINODE", "receiver", 11112]}'
      ORTHANC__REGISTERED_USERS: '{"trial": "${ORTHANC_PASSWORD:?set it in .env}"}'
    ports: ["127.0.0.1:4242:4242", "127.0.0.1:8042:8042"]
    volumes: ["archive:/var/lib/orthanc/db"]

volumes:
  data:
  ledger:
  archive:
