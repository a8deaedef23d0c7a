import socket

from tests.support.installation import Forked, migrated


def test_a_reply_to_head_has_no_body(tmp_path, either_database):
    """Pages ask with HEAD before each post, on the connection that the post then uses."""
    with migrated(tmp_path / "home", Forked) as installation:
        installation.serve("web")
        with socket.create_connection(("127.0.0.1", installation.port)) as link:
            link.sendall(b"HEAD /sign-in/ HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
            head, _, body = link.makefile("rb").read().partition(b"\r\n\r\n")
    assert (head.split()[1], body) == (b"200", b"")
