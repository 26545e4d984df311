"""deploy/proxy.conf under a real nginx, with the secrets that deploy/make-secrets.sh makes."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.crawler import wait_until
from tests.support.needs import program
from tests.support.services import free_ports

DEPLOY = Path(__file__).parents[2] / "deploy"
KEYS = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key"}


def run(*command, **env):
    env = {"PATH": os.environ["PATH"], **env}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def copy_deploy(folder):
    return Path(shutil.copytree(DEPLOY, folder / "deploy", ignore=lambda *_: ["secrets", ".env"]))


def make_secrets(deploy):
    """Gives the UI's password."""
    program("openssl")
    made = run(deploy / "make-secrets.sh", **KEYS)
    assert made.returncode == 0, made.stderr
    return made.stdout.split()[-1]


@contextmanager
def proxy(deploy, ui, api):
    """In front of these two origins. Gives its port for each."""
    ports = free_ports(2)
    text = (deploy / "proxy.conf").read_text().replace("/run/secrets", str(deploy / "secrets"))
    for number, origin in enumerate((ui, api)):
        text = text.replace(f"http://127.0.0.1:{3000 + number};", f"{origin};")
        text = text.replace(f"listen {8443 + number}", f"listen 127.0.0.1:{ports[number]}")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path scratch;" for kind in kinds)
    (deploy / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {scratch}\n{text} }}"
    )
    command = [program("nginx"), "-p", deploy, "-c", "nginx.conf", "-e", "error.log"]
    with subprocess.Popen(command) as nginx:
        try:
            # It writes its process id once every socket is bound.
            wait_until(lambda: (deploy / "nginx.pid").exists() or nginx.poll() is not None)
            assert nginx.poll() is None, (deploy / "error.log").read_text()
            yield ports
        finally:
            nginx.terminate()
