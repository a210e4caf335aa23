# The image of Ray's nodes and of TensorBoard. The build context is the repository's root.
# CUDA's compiler stays in it: DeepSpeed and vLLM build kernels as a job starts.
FROM nvidia/cuda:13.0.2-devel-ubuntu24.04

RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/marsql
ENV PATH=/opt/marsql/bin:$PATH

# Not the root's constraints: vLLM needs an older FastAPI and NumPy than those.
COPY deploy/trainer/constraints.txt /opt/constraints.txt
ARG PIP_CONSTRAINT=/opt/constraints.txt PIP_NO_CACHE_DIR=1

# flash-attn has no wheel for this torch, so it is compiled, in a layer that our code leaves alone.
RUN pip install einops ninja numpy packaging psutil setuptools torch wheel
ARG FLASH_ATTN_CUDA_ARCHS="80;90" MAX_JOBS=4
RUN FLASH_ATTENTION_FORCE_BUILD=TRUE pip install --no-build-isolation flash-attn
RUN DS_BUILD_OPS=0 pip install "openrlhf[vllm]"
RUN --mount=target=/src set -- /src/plugins/*/ && { [ -d "$1" ] || set --; } && pip install /src "$@"

# The engines' user, since the model cache is shared and only its owner can read a weights file.
RUN useradd --uid 2000 --gid 0 --create-home trainer \
    && install --directory --owner trainer --group 0 /cards /models /runs
ENV HF_HOME=/models/huggingface
USER 2000:0
WORKDIR /home/trainer
ENTRYPOINT []
CMD ["ray", "--help"]
