# From the root of the checkout: docker build -t ringlab:0.1.0 -f deploy/Dockerfile .
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/ringlab && /opt/ringlab/bin/pip install --no-cache-dir /source
# These scripts are `nodetool` and `cqlsh`, aimed at the container's own node.
RUN /opt/ringlab/bin/python -m ringlab.cluster.real.tools /opt/ringlab/tools

FROM python:3.13-slim AS node
COPY --from=build /opt/ringlab /opt/ringlab
# A new volume takes its owner from this folder.
RUN useradd --uid 10001 --user-group --create-home ringlab && install -d -o ringlab -g ringlab -m 700 /var/lib/ringlab
ENV PATH=/opt/ringlab/tools:/opt/ringlab/bin:$PATH RINGLAB_DIR=/var/lib/ringlab
# As in Cassandra's image, a node listens on every address unless it is given one.
ENV CASSANDRA_LISTEN_ADDRESS=auto CASSANDRA_RPC_ADDRESS=0.0.0.0 CASSANDRA_CONF=/etc/cassandra
EXPOSE 9042
USER 10001:10001
WORKDIR /home/ringlab
VOLUME /var/lib/ringlab
CMD ["ringlab", "node"]

# `--target cassandra` builds a stand-in for Cassandra's image. Like that, it lets in any client that reaches it.
FROM node AS cassandra
ENV RINGLAB_NODE_NO_PASSWORD=true

FROM node
