"""Tests which servers are trusted. The older CA matters from Python 3.13 on, whose default checks refuse it."""

import ssl
from datetime import timedelta
from ipaddress import ip_address

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cleaner.api.errors import BadInput
from cleaner.api.times import utc_now
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.kube.errors import ApiError
from tests.support.kubeconfigs import kubectl, write_kubeconfig
from tests.support.operating import run_now
from tests.support.proxy import Proxy


def older_certificates(folder):
    """As on EKS clusters that were created before Kubernetes 1.17: neither certificate has a key identifier."""
    authority_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    issuer, day = x509.Name.from_rfc4514_string("CN=kubernetes"), timedelta(days=1)

    def signed(subject, key, extension, critical):
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(issuer, subject, key.public_key(), serial, utc_now() - day, utc_now() + day)
        certificate = builder.add_extension(extension, critical).sign(authority_key, hashes.SHA256())
        return certificate.public_bytes(serialization.Encoding.PEM)

    (folder / "ca.pem").write_bytes(signed(issuer, authority_key, x509.BasicConstraints(True, None), True))
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "server.pem").write_bytes(pem + signed(x509.Name.from_rfc4514_string("CN=server"), key, names, False))


@pytest.fixture
def front(world):
    """Gives a kubeconfig for the API server behind the test's server.pem. It trusts the test's ca.pem."""
    with Proxy(world.plane, world.folder) as proxy:

        def front(**more):
            proxy.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            proxy.tls.load_cert_chain(world.folder / "server.pem")
            cluster = {"server": proxy.cluster.connection.credentials.server, "certificate-authority": "ca.pem"}
            return write_kubeconfig(world.folder / "config", cluster | more, {"token": world.plane.token})

        yield front


def we_reach(path):
    cluster = connect(Target(path)).impatient(30)
    try:
        return bool(cluster.connection.request("GET", "/version", cluster.request_policy))
    except ApiError:
        return False


def test_operator_watches_and_deletes_under_an_older_authority(world, front):
    older_certificates(world.folder)
    path = front()
    assert kubectl(world.folder, path, "get", "--raw", "/version").returncode == 0
    assert we_reach(path)
    world.operator(kubeconfig=path)
    doomed = world.config_map("doomed")
    run_now(world, world.cleaner())
    assert not world.exists(doomed)


@pytest.mark.parametrize(
    ("case", "trusted"),
    [("intermediate", True), ("stranger", False), ("other name", False), ("expired", False), ("unchecked", True)],
)
def test_server_is_trusted_when_kubectl_trusts_it(world, front, case, trusted):
    authority = trustme.CA().create_child_ca() if case == "intermediate" else trustme.CA()
    authority.cert_pem.write_to_path(world.folder / "ca.pem")
    issued = (trustme.CA() if case in ("stranger", "unchecked") else authority).issue_cert(
        "other.test" if case == "other name" else "127.0.0.1",
        common_name="127.0.0.1",
        not_after=utc_now() + timedelta(days=-1 if case == "expired" else 1),
    )
    issued.private_key_and_cert_chain_pem.write_to_path(world.folder / "server.pem")
    path = front(**{"insecure-skip-tls-verify": True, "certificate-authority": ""} if case == "unchecked" else {})
    assert (kubectl(world.folder, path, "get", "--raw", "/version").returncode == 0) == trusted
    assert we_reach(path) == trusted


@pytest.mark.parametrize("content", ["", "not a certificate"])
def test_authority_that_cannot_be_read_never_means_the_systems(tmp_path, content):
    (tmp_path / "ca.pem").write_text(content)
    path = write_kubeconfig(
        tmp_path / "config", {"server": "https://127.0.0.1:1", "certificate-authority": "ca.pem"}, {}
    )
    with pytest.raises(BadInput, match="not a PEM certificate"):
        connect(Target(path))
