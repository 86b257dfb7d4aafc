import json
import socket
import ssl
import subprocess
import sys

import httpx2
import trustme


def test_the_console_speaks_tls_logs_json_and_names_a_port_in_use(tmp_path, service):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "console.pem")
    authority.configure_trust(trust)
    node = service(tmp_path, 'console.tls = { certificate = "console.pem", private_key = "console.pem" }')
    address = f"https://127.0.0.1:{node.console_port}"
    with socket.create_server(("127.0.0.1", node.console_port)):
        serve = [sys.executable, "-m", "dicom_node", "serve", "--role", "console", "--config", node.file]
        refused = subprocess.run(serve, capture_output=True, text=True)
    assert (refused.returncode, "Address already in use" in refused.stderr) == (2, True)

    with node.serving("--role", "console") as process:
        with httpx2.Client(base_url=address, verify=trust, timeout=300, trust_env=False) as browser:
            assert browser.get("/health").json()["healthy"]
            assert browser.get("/").headers["Location"] == "/login"
        process.terminate()
        assert process.wait(60) == 0
    assert [json.loads(line)["message"] for line in node.log.read_text().splitlines()][-1] == "Stopped"
