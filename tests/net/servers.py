"""Small servers on loopback, for what the test web cannot do."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


@contextmanager
def serving(handler, address="127.0.0.1", port=0):
    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        daemon_threads = allow_reuse_address = True

    with Server((address, port), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context


def relay(log, refusal=None):
    """The handler of a proxy that speaks HTTP and SOCKS 5. It logs each host, and connects to 127.0.0.1 for it."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                if start := self.request.recv(4096):
                    self.socks() if start[0] == 5 else self.http(start)

        def http(self, head):
            method, target, _ = head.decode().split(None, 2)
            if refusal:
                self.request.sendall(b"HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n" % refusal)
            elif method == "CONNECT":
                self.join(target, b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\n\r\n")
            else:
                self.join(urlsplit(target).netloc, b"", head)

        def socks(self):
            self.request.sendall(b"\5\xff" if refusal else b"\5\0")
            if asked := self.request.recv(4096):
                host = asked[5:-2].decode() if asked[3] == 3 else socket.inet_ntoa(asked[4:8])
                self.join(f"{host}:{int.from_bytes(asked[-2:])}", b"\5\0\0\1" + bytes(6))

        def join(self, authority, greeting, head=b""):
            host, port = authority.split(":")
            log.append(host)
            with socket.create_connection(("127.0.0.1", port)) as far:
                self.request.sendall(greeting)
                far.sendall(head)
                other = {far: self.request, self.request: far}
                while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    return Relay
