# Written by `ringlab compose`, which overwrites it.
name: ringlab-demo
services:
  n1:
    image: ringlab:0.1.0
    pull_policy: never
    command:
    - ringlab
    - node
    init: true
    cap_drop:
    - ALL
    environment:
      RINGLAB_DIR: /var/lib/ringlab
      RINGLAB_NODE_NAME: n1
      RINGLAB_NODE_FILE: /etc/ringlab.yaml
      RINGLAB_NODE_SEEDS: n1:9242,n2:9242,n3:9242
      RINGLAB_NODE_LISTEN: 0.0.0.0
      RINGLAB_NODE_ADDRESS: 127.0.0.1
      RINGLAB_NODE_INTERNAL_HOST: n1
      RINGLAB_NODE_PORT: '9042'
      RINGLAB_NODE_METRICS_PORT: '9342'
      RINGLAB_NODE_SECRET_FILE: /run/secrets/secret
    ports:
    - 127.0.0.1:9042:9042
    - 127.0.0.1:9142:9142
    - 127.0.0.1:9242:9242
    - 127.0.0.1:9342:9342
    volumes:
    - n1:/var/lib/ringlab
    configs:
    - source: cluster
      target: /etc/ringlab.yaml
    secrets:
    - secret
    healthcheck:
      test:
      - CMD
      - ringlab
      - health
      - n1:9242
      interval: 5s
      timeout: 10s
      start_period: 10m
    stop_grace_period: 20s
    build:
      context: ..
      dockerfile: deploy/Dockerfile
  n2:
    image: ringlab:0.1.0
    pull_policy: never
    command:
    - ringlab
    - node
    init: true
    cap_drop:
    - ALL
    environment:
      RINGLAB_DIR: /var/lib/ringlab
      RINGLAB_NODE_NAME: n2
      RINGLAB_NODE_FILE: /etc/ringlab.yaml
      RINGLAB_NODE_SEEDS: n1:9242,n2:9242,n3:9242
      RINGLAB_NODE_LISTEN: 0.0.0.0
      RINGLAB_NODE_ADDRESS: 127.0.0.2
      RINGLAB_NODE_INTERNAL_HOST: n2
      RINGLAB_NODE_PORT: '9042'
      RINGLAB_NODE_METRICS_PORT: '9342'
      RINGLAB_NODE_SECRET_FILE: /run/secrets/secret
    ports:
    - 127.0.0.2:9042:9042
    - 127.0.0.2:9142:9142
    - 127.0.0.2:9242:9242
    - 127.0.0.2:9342:9342
    volumes:
    - n2:/var/lib/ringlab
    configs:
    - source: cluster
      target: /etc/ringlab.yaml
    secrets:
    - secret
    healthcheck:
      test:
      - CMD
      - ringlab
      - health
      - n2:9242
      interval: 5s
      timeout: 10s
      start_period: 10m
    stop_grace_period: 20s
  n3:
    image: ringlab:0.1.0
    pull_policy: never
    command:
    - ringlab
    - node
    init: true
    cap_drop:
    - ALL
    environment:
      RINGLAB_DIR: /var/lib/ringlab
      RINGLAB_NODE_NAME: n3
      RINGLAB_NODE_FILE: /etc/ringlab.yaml
      RINGLAB_NODE_SEEDS: n1:9242,n2:9242,n3:9242
      RINGLAB_NODE_LISTEN: 0.0.0.0
      RINGLAB_NODE_ADDRESS: 127.0.0.3
      RINGLAB_NODE_INTERNAL_HOST: n3
      RINGLAB_NODE_PORT: '9042'
      RINGLAB_NODE_METRICS_PORT: '9342'
      RINGLAB_NODE_SECRET_FILE: /run/secrets/secret
    ports:
    - 127.0.0.3:9042:9042
    - 127.0.0.3:9142:9142
    - 127.0.0.3:9242:9242
    - 127.0.0.3:9342:9342
    volumes:
    - n3:/var/lib/ringlab
    configs:
    - source: cluster
      target: /etc/ringlab.yaml
    secrets:
    - secret
    healthcheck:
      test:
      - CMD
      - ringlab
      - health
      - n3:9242
      interval: 5s
      timeout: 10s
      start_period: 10m
    stop_grace_period: 20s
volumes:
  n1: {}
  n2: {}
  n3: {}
configs:
  cluster:
    content: |
      name: demo
      nodes: '3'
      num_tokens: '16'
      strict: 'false'
      settings:
        hinted_handoff_enabled: 'true'
secrets:
  secret:
    environment: RINGLAB_SECRET
