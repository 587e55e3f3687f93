# From the root of the checkout: docker build -t ringlab:0.1.0 -f deploy/Dockerfile .
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/ringlab && /opt/ringlab/bin/pip install --no-cache-dir /source

FROM python:3.13-slim
COPY --from=build /opt/ringlab /opt/ringlab
# A new volume takes its owner from this folder.
RUN useradd --uid 10001 --user-group --create-home ringlab && install -d -o ringlab -g ringlab -m 700 /var/lib/ringlab
ENV PATH=/opt/ringlab/bin:$PATH RINGLAB_DIR=/var/lib/ringlab
USER 10001:10001
WORKDIR /home/ringlab
VOLUME /var/lib/ringlab
CMD ["ringlab", "node"]
