# docker build --tag hert .    (--build-arg TORCH=cuda for NVIDIA cards)
FROM debian:13-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -r /var/lib/apt/lists/*

ARG TORCH=cpu
COPY . /opt/hert
RUN PIP_NO_CACHE_DIR=1 /opt/hert/scripts/install.sh

# Any user may run it, and caches go to HOME.
ENV PATH=/opt/hert/.venv/bin:$PATH HOME=/tmp
WORKDIR /work
CMD ["hert", "--help"]
