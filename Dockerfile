# The default target serves NVIDIA GPUs. `--target cpu` serves the CPU and PoCL.
# The Rust image's glibc must be no newer than the other two's.
ARG RUST_IMAGE=rust:1.95-slim-bookworm
ARG CPU_IMAGE=debian:bookworm-slim
# The "runtime" flavour has cuBLAS and NVRTC. The driver comes from the host.
ARG CUDA_IMAGE=nvidia/cuda:13.0.2-runtime-ubuntu24.04

FROM ${RUST_IMAGE} AS build
WORKDIR /source
COPY . .
# Downloaded and compiled dependencies outlast a change to any file, Cargo.lock included. The
# workspace's own crates are cleaned, because cargo would trust another checkout's file times.
RUN --mount=type=cache,id=remgpu-cargo,target=/cache,sharing=locked \
    export CARGO_HOME=/cache/home CARGO_TARGET_DIR=/cache/target \
    && cargo clean --release --locked --workspace \
    && cargo build --release --locked -p remgpu -p remgpu-cuda -p remgpu-opencl \
    && install -D --strip /cache/target/release/remgpu -t /built/bin \
    && install -D --strip /cache/target/release/libremgpu_cuda.so /cache/target/release/libremgpu_opencl.so -t /built/lib/remgpu

FROM ${CPU_IMAGE} AS cpu
RUN --mount=type=bind,source=deploy/image,target=/setup /setup/prepare pocl-opencl-icd
COPY --from=build /built /usr/local
ENV REMGPU__LISTEN=0.0.0.0:50051 \
    REMGPU__UNIX_SOCKET=/tmp/remgpu.sock \
    REMGPU__STATE_DIR=/var/lib/remgpu \
    HOME=/var/lib/remgpu
USER 10001:10001
EXPOSE 50051
# The socket never has TLS, so this works whatever the configuration.
HEALTHCHECK --interval=10s --timeout=5s --start-period=3m \
    CMD ["remgpu", "health", "--server", "unix:///tmp/remgpu.sock"]
# tini reaps what a killed worker leaves behind.
ENTRYPOINT ["tini", "--", "remgpu"]
CMD ["serve"]

FROM ${CUDA_IMAGE} AS cuda
# NVIDIA's container toolkit mounts the OpenCL driver, but not the entry that names it.
RUN --mount=type=bind,source=deploy/image,target=/setup /setup/prepare \
    && mkdir -p /etc/OpenCL/vendors \
    && echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd
COPY --from=build /built /usr/local
ENV REMGPU__LISTEN=0.0.0.0:50051 \
    REMGPU__UNIX_SOCKET=/tmp/remgpu.sock \
    REMGPU__STATE_DIR=/var/lib/remgpu \
    HOME=/var/lib/remgpu \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=5s --start-period=3m \
    CMD ["remgpu", "health", "--server", "unix:///tmp/remgpu.sock"]
ENTRYPOINT ["tini", "--", "remgpu"]
CMD ["serve"]
