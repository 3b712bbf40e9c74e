# For trying the service on Apache Kafka, with both parties simulated. Nothing is kept.
#
#   export TOKEN=$(openssl rand -hex 24) && echo "http://127.0.0.1:8080/#token=$TOKEN"
#   docker compose --file deploy/compose.yaml up --build

name: sppd-sync

x-sppd-sync: &sppd-sync
  build: { context: .., dockerfile: deploy/Dockerfile }
  read_only: true
  volumes: [".:/etc/sppd-sync:ro"]
  environment:
    SPPD_SYNC__DATABASE__URL: postgres://postgres:${TOKEN:?export TOKEN with 32 or more letters and digits}@postgres/postgres
    SPPD_SYNC__KAFKA__BROKERS: kafka:9092
    SPPD_SYNC__HTTP__LISTEN: 0.0.0.0:8080
    SPPD_SYNC__AUTH__TOKENS__0__TOKEN: ${TOKEN}
  depends_on:
    kafka: { condition: service_healthy }

services:
  sppd-sync:
    <<: *sppd-sync
    command: serve --config /etc/sppd-sync/sppd-sync.toml
    ports: ["127.0.0.1:8080:8080"]

  parties:
    <<: *sppd-sync
    command: simulate --config /etc/sppd-sync/sppd-sync.toml --create-topics --products 100000 --rate 20 --refuse /unit=pza

  postgres:
    image: postgres:17
    environment:
      POSTGRES_PASSWORD: ${TOKEN}

  kafka:
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server localhost:9092 --list
      interval: 5s
      retries: 24
