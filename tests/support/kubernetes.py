"""Helm, and a real Kubernetes API server on loopback. It has no controller and no kubelet, so no pod ever starts."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import contextmanager

import requests

from tests.support.needs import needed
from tests.support.processes import ROOT, Process, free_port


def program(name):
    found = shutil.which(name, path=f"{ROOT}/.tools/kubernetes/bin:{os.environ['PATH']}")
    return needed(found, f"{name} (make kubernetes)")


def helm(folder, *arguments):
    """It knows no cluster but the one whose `kubeconfig` is in the folder, whatever the user's own settings say."""
    homes = {f"HELM_{kind}_HOME": str(folder) for kind in ("CACHE", "CONFIG", "DATA")}
    environment = {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig"), **homes}
    return subprocess.run([program("helm"), *map(str, arguments)], env=environment, capture_output=True, text=True)


@contextmanager
def api_server(folder):
    """Writes its `kubeconfig` in the folder, and gives a function that calls it."""
    store, peers, port, token = free_port(), free_port(), free_port(), secrets.token_hex()
    store_url, peer_url, url = f"http://127.0.0.1:{store}", f"http://127.0.0.1:{peers}", f"https://127.0.0.1:{port}"
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    signing = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([program("openssl"), *signing, *names], check=True, capture_output=True)
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    config = {
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(certificate)}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))

    def call(method, path, body=None, **params):
        headers = {"Authorization": f"Bearer {token}"}
        return requests.request(
            method, url + path, json=body, params=params, headers=headers, verify=certificate, timeout=30
        )

    etcd_flags = {
        "listen-client-urls": store_url,
        "advertise-client-urls": store_url,
        "listen-peer-urls": peer_url,
        "initial-advertise-peer-urls": peer_url,
        "initial-cluster": f"default={peer_url}",
    }
    server_flags = {
        "etcd-servers": store_url,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "tls-cert-file": certificate,
        "tls-private-key-file": key,
        "token-auth-file": folder / "tokens.csv",
        "service-account-issuer": url,
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-cluster-ip-range": "10.0.0.0/24",
        "disable-admission-plugins": "ServiceAccount",  # A controller would make the account.
    }
    etcd = _process(folder, "etcd", etcd_flags, lambda: requests.get(f"{store_url}/health", timeout=30).ok)
    server = _process(folder, "kube-apiserver", server_flags, lambda: call("GET", "/readyz").ok)
    with etcd:
        try:
            server.start()
            yield call
        finally:
            server.kill_everything()


def _process(folder, name, flags, is_ready):
    return Process(
        folder / name, [program(name), *(f"--{flag}={value}" for flag, value in flags.items())], {}, is_ready
    )
