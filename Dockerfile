# One image for every service. It builds with the classic builder as well as with BuildKit.
FROM python:3.12-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
WORKDIR /src
COPY requirements/build.txt requirements/runtime.txt ./
RUN pip install --quiet --require-hashes --only-binary :all: -r build.txt \
 && python -m venv --without-pip /opt/crows \
 && pip --python /opt/crows/bin/python install --quiet --require-hashes --only-binary :all: -r runtime.txt
COPY . .
RUN pip wheel --quiet --no-deps --no-build-isolation --wheel-dir /wheel . \
 && pip --python /opt/crows/bin/python install --quiet --no-index --no-deps /wheel/*.whl

FROM python:3.12-slim
# A new volume takes the owner of the folder that it is first mounted on, so no container needs root.
RUN useradd --uid 10001 --create-home crows \
 && for folder in /home/crows/.crows /run/crows /var/lib/nats /run/handout/nats /run/handout/gateway \
      /run/handout/boss /run/handout/sentry /run/handout/elder /run/handout/crow-runner /run/handout/quill \
      /run/handout/tool-runner; \
    do install -d -o crows -g crows -m 700 "$folder"; done
COPY --from=build /opt/crows /opt/crows
ENV PATH=/opt/crows/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /home/crows
CMD ["crows", "--help"]
