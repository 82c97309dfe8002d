"""Tests how the DELETE fast path reads HTTP responses. The real server and the fault suite cover the rest."""

import socket
import ssl
import threading

import pytest
import trustme
import urllib3

from cleaner.kube.express import Express

TIMEOUT = urllib3.Timeout(connect=30, read=30)


@pytest.fixture
def answered():
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    def answered(*pieces, trusted=authority, headers=()):
        def serve():
            try:
                with context.wrap_socket(listener.accept()[0], server_side=True) as client:
                    client.recv(65536)
                    for piece in pieces:
                        client.sendall(piece)
            except OSError:
                pass

        with socket.create_server(("127.0.0.1", 0)) as listener:
            threading.Thread(target=serve, daemon=True).start()
            pool = urllib3.PoolManager(ca_cert_data=trusted.cert_pem.bytes().decode(), maxsize=2)
            return Express(pool, f"https://127.0.0.1:{listener.getsockname()[1]}/").delete(
                "/a", headers, b"{}", TIMEOUT
            )

    return answered


@pytest.mark.parametrize(
    "pieces",
    [
        [b"Content-Length: 4\r\n\r\nbu", b"sy"],
        [b"Transfer-Encoding: chunked\r\n\r\n2\r\nbu\r\n", b"2\r\nsy\r\n0\r\n\r\n"],
        [b"Connection: close\r\n\r\nbusy"],
    ],
)
def test_an_answer_is_read_whole_however_it_is_framed(answered, pieces):
    assert answered(b"HTTP/1.1 429 Too Many\r\nretry-after: 3\r\n", *pieces) == (429, b"busy", "3")


@pytest.mark.parametrize("answer", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}", b"nonsense\r\n\r\n"])
def test_a_cut_or_garbled_answer_is_no_answer(answered, answer):
    with pytest.raises(ConnectionError):
        answered(answer)


def test_the_servers_certificate_is_checked(answered):
    with pytest.raises(ssl.SSLCertVerificationError):
        answered(b"HTTP/1.1 200 OK\r\n\r\n", trusted=trustme.CA())


def test_a_header_cannot_forge_a_line(answered):
    with pytest.raises(OSError, match="control character"):
        answered(headers=[("Impersonate-User", "a\r\nImpersonate-Group: b")])
