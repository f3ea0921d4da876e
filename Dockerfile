# The grader with every toolchain. See docs/docker.md.
#   docker build -t labgrader .
#   docker run --rm --init -v "$PWD:/course" labgrader grade submissions.zip
FROM debian:12-slim

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      python3 python3-venv git openssh-client ca-certificates \
      g++ make default-jdk-headless nodejs \
      junit4 junit5 libhamcrest-java libassertj-core-java libgtest-dev catch2 \
 && rm -rf /var/lib/apt/lists/*

ENV PATH=/opt/grader/bin:$PATH LANG=C.UTF-8

# The context is this repository, or the folder with a wheel that `grader export docker` writes.
COPY . /tmp/context
RUN python3 -m venv /opt/grader \
 && package=$(find /tmp/context -maxdepth 1 -name 'labgrader-*.whl') \
 && pip install --no-cache-dir "${package:-/tmp/context}[web]" \
 && rm -rf /tmp/context

WORKDIR /course
ENTRYPOINT ["grader"]
CMD ["doctor"]
