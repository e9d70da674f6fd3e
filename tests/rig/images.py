"""Images that stand in for those of a registry. Each is made once for its content. `python -m` makes them all."""

import contextlib
import fcntl
import hashlib
import shutil
import tempfile
from pathlib import Path

import docker

from tests.rig.company import lasting_authority
from worker.image.build import has_image, image_tag

EXAMPLE_INDEX = "packages.test"
_POSTGRES = """
micromamba create --yes --quiet --always-copy --prefix /opt/postgres -c conda-forge --override-channels postgresql
micromamba clean --yes --all --force-pkgs-dirs
rm -rf /opt/postgres/include /opt/postgres/share/doc /opt/postgres/share/man /opt/postgres/share/terminfo
useradd --uid 999 postgres
install -d -o postgres /opt/postgres/blank
setpriv --reuid postgres --regid postgres --clear-groups \\
    /opt/postgres/bin/initdb --no-sync --wal-segsize=1 --auth-host=password --auth-local=trust /opt/postgres/blank
printf '%s\\n' "listen_addresses = '*'" "fsync = off" >>/opt/postgres/blank/postgresql.conf
printf %s "$SCRIPT" >/usr/local/bin/entrypoint.sh
chmod 755 /usr/local/bin/entrypoint.sh
"""
_POSTGRES_CONFIG = (
    "ENV PGDATA=/var/lib/postgresql/data PATH=/opt/postgres/bin:/usr/local/bin:/usr/bin:/bin SCRIPT=",
    "VOLUME /var/lib/postgresql/data",
    "EXPOSE 5432",
    'ENTRYPOINT ["entrypoint.sh"]',
    'CMD ["postgres"]',
)
# glibc, sh and a few commands: no bash, Python or certificates. Its tools are root's, and its git is of no use.
_BARE = r"""
mkdir /new && cd /new && mkdir -p usr/bin usr/lib usr/lib64 etc tmp data root/.cargo/bin go/bin && chown 4321 data
ln -s usr/bin usr/lib usr/lib64 .
(cd /usr/bin && cp -L sh env cat ls sleep date chmod mkdir touch head cut du rm cp flock sync /new/usr/bin)
for file in $(ldd usr/bin/* | grep -o '/lib[^ ]*'; dpkg -L libc6 | grep '/lib[^/]*\.so\.[0-9]$'); do
    mkdir -p "./${file%/*}" && cp -L "$file" "./$file"
done
printf '#!/bin/sh\n[ "$1" = --version ] && echo git version 2.20.1\n' >usr/bin/git
printf '#!/bin/sh\necho "the image has its own ${0##*/}"\n' | tee usr/bin/node usr/bin/gh >root/.cargo/bin/cargo
echo "its settings" >root/.cargo/config.toml
mkdir -p drew/tools && echo complete >drew/tools/tool
chmod 755 usr/bin/* root/.cargo/bin/cargo && chmod 700 root

"""
_BARE_CONFIG = (
    "ENV PATH=/root/.cargo/bin:/go/bin:/usr/bin GOPATH=/go PYTHONHOME=/nowhere FLAVOUR=plain",
    "USER 4321",
    "WORKDIR /go",
    "VOLUME /data",
    'ENTRYPOINT ["/usr/bin/env"]',
    'CMD ["ls", "/nowhere"]',
)


def _made_once(name, recipe, make):
    tag = f"drew-test-{name}:{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    lock = Path(tempfile.gettempdir(), f"drew-test-{name}.lock")
    with contextlib.closing(docker.from_env(timeout=600)) as client, lock.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not has_image(client.api, tag):
            make(client, *tag.split(":"))
    return tag


@contextlib.contextmanager
def _after_running(client, image, script, **options):
    container = client.containers.run(image, entrypoint=["sh", "-ec", script], detach=True, **options)
    try:
        assert container.wait()["StatusCode"] == 0, container.logs(tail=20).decode()
        yield container
    finally:
        container.remove(force=True)


def postgres_image():
    """conda-forge's PostgreSQL. Only making it needs the network."""
    script = (Path(__file__).with_name("postgres") / "entrypoint.sh").read_text()

    def make(client, name, tag):
        base = "drew-ci-base" if has_image(client.api, "drew-ci-base") else image_tag()
        with _after_running(client, base, _POSTGRES, environment={"SCRIPT": script}, network_mode="host") as container:
            container.commit(name, tag, changes="\n".join(_POSTGRES_CONFIG))

    return _made_once("postgres", (_POSTGRES, _POSTGRES_CONFIG, script), make)


def bare_image(without=""):
    """As far from the worker image as one that works can be. `without` is a program to leave out."""
    script = _BARE + (f"rm usr/bin/{without}\n" if without else "") + "tar -cf /bare.tar ."

    def make(client, name, tag):
        with _after_running(client, image_tag(), script, network_mode="none") as container:
            # The archive of one file is that file after a header.
            archive = b"".join(container.get_archive("/bare.tar")[0])[512:]
        client.api.import_image_from_data(archive, name, tag, changes=list(_BARE_CONFIG))

    return _made_once("bare", (script, _BARE_CONFIG), make)


def example_image():
    """The manual's example of a repository's own image. It trusts `lasting_authority`."""
    dockerfile = Path(__file__).parents[2] / "docs/examples/toolchain/Dockerfile"
    with contextlib.closing(docker.from_env()) as client:
        base = client.api.inspect_image("drew-worker:latest")["Id"]

    def make(client, name, tag):
        # Each would keep an earlier worker image on the disk.
        for earlier in client.images.list(name):
            with contextlib.suppress(docker.errors.APIError):
                client.images.remove(earlier.id)
        with tempfile.TemporaryDirectory() as context:
            shutil.copy(dockerfile, context)
            lasting_authority(Path(context)).file.rename(f"{context}/company-ca.crt")
            arguments = {"INDEX_URL": f"https://{EXAMPLE_INDEX}/simple"}
            client.images.build(path=context, tag=f"{name}:{tag}", buildargs=arguments, network_mode="none", rm=True)

    return _made_once("example", (dockerfile.read_text(), base, EXAMPLE_INDEX), make)


if __name__ == "__main__":
    print(postgres_image(), bare_image(), bare_image(without="git"), example_image())
