# Temporal, storage and two workers on one machine. docs/cluster.md says how to go on from here.
name: holdout

x-storage-keys: &storage-keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?Export any name for the storage}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?Export any secret for the storage}

services:
  temporal:
    image: temporalio/temporal:1.7.0
    user: root
    entrypoint: [temporal, server, start-dev, --ip, 0.0.0.0, --db-filename, /data/temporal.db]
    volumes: ["temporal:/data"]
    # Whoever reaches it can run code on the workers, and it asks for no password.
    ports: ["127.0.0.1:7233:7233", "127.0.0.1:8233:8233"]
    healthcheck:
      test: [CMD, temporal, operator, cluster, health, --address, "127.0.0.1:7233"]
      interval: 2s
      retries: 30

  storage:
    image: chrislusf/seaweedfs:4.18
    entrypoint:
      [
        weed,
        server,
        -dir=/data,
        -ip=127.0.0.1,
        -s3,
        -s3.ip.bind=0.0.0.0,
        -master.volumeSizeLimitMB=1024,
        -volume.max=0,
      ]
    environment: *storage-keys
    volumes: ["storage:/data"]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      # It is ready once it has the bucket, which this makes.
      test:
        [
          CMD-SHELL,
          "printf 's3.bucket.create -name runs\\n' | weed shell; echo s3.bucket.list | weed shell | grep -q runs",
        ]
      interval: 5s
      timeout: 60s
      retries: 12

  worker:
    image: holdout-worker
    build: { context: .., dockerfile: deploy/Dockerfile }
    deploy: { replicas: 2 }
    command: [worker, --parallel, "${TRIALS_PER_WORKER:-2}"]
    depends_on:
      temporal: { condition: service_healthy }
      storage: { condition: service_healthy }
    # bubblewrap makes namespaces and mounts. To enforce tasks' CPU and memory limits too, add "privileged: true".
    cap_add: [SYS_ADMIN, NET_ADMIN]
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    devices: [/dev/net/tun]
    init: true
    restart: unless-stopped
    stop_grace_period: 1h
    # For tasks with an image:
    # volumes: ["/var/run/docker.sock:/var/run/docker.sock"]
    environment:
      <<: *storage-keys
      TEMPORAL_ADDRESS: temporal:7233
      AWS_ENDPOINT_URL: http://storage:8333
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
      GEMINI_API_KEY:

volumes:
  temporal:
  storage:
