"""`submit` trusts what the system trusts, even where Python has no certificates of its own."""

import http.server
import ssl
import subprocess
import threading

import pytest
import support
import truststore

from grader.app import submitting
from grader.core.errors import GraderError


def test_the_systems_certificates_are_used(tmp_path, monkeypatch):
    pem = tmp_path / "portal.pem"
    command = [support.need("openssl"), "req", "-x509", "-nodes", "-days", "1", "-subj", "/CN=p"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", tmp_path / "key"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", pem]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, tmp_path / "key")
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        link = f"https://127.0.0.1:{server.server_port}/s/{'0' * 40}"
        try:
            with pytest.raises(GraderError, match="is not trusted"):
                submitting.Client(link).offer()
            # Stands for the keychain, which only truststore asks.
            monkeypatch.setattr(
                truststore, "SSLContext", lambda _: ssl.create_default_context(cafile=pem)
            )
            with pytest.raises(GraderError, match="HTTP 501"):
                submitting.Client(link).offer()
        finally:
            server.shutdown()
