"""A made-up internet: DNS, a web site on several ports, a proxy and sshd. It serves the current folder.

Each thing that it is asked goes on a line of `log`. The first argument is the key that it expects.
"""

import base64
import hashlib
import http.server
import os
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time

KEY = sys.argv[1]
PUBLIC, PRIVATE = "198.51.100.10", "10.9.0.10"


def log(*words):
    with open("log", "a") as file:
        print(*words, file=file)


class Names(socketserver.BaseRequestHandler):
    def handle(self):
        query, udp = self.request
        end = query.index(0, 12) + 5
        name = bytes(byte if byte > 44 else 46 for byte in query[13 : end - 5]).decode()
        log("query", name)
        address = {"intranet": PRIVATE, "vm": PRIVATE, "rebound": "127.0.0.1"}.get(name.split(".")[0], PUBLIC)
        record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(address) if query[end - 3] == 1 else b""
        header = query[:2] + b"\x81\x80\0\1\0" + bytes([bool(record)]) + bytes(4)
        udp.sendto(header + query[12:end] + record, self.client_address)


class Site(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, status, body, headers=()):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        login = self.headers.get("Authorization", "")
        if login.startswith("Basic "):
            login = base64.b64decode(login[6:]).decode()
        log(self.command, self.headers["Host"], self.path, login)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/":
            self.reply(200, b"hello\n")
        elif not login.endswith(KEY):
            self.reply(401, b"", [("WWW-Authenticate", 'Basic realm="site"')])
        elif self.path == "/user":
            self.reply(200, b'{"login": "tester"}', [("Content-Type", "application/json")])
        elif self.path == "/socket":
            self.echo_frame(login)
        elif self.path == "/events":
            self.events()
        elif ".git/" in self.path:
            self.git(body)
        else:
            super().do_GET()

    do_POST = do_PUT = do_GET

    def do_CONNECT(self):
        log("CONNECT", self.path, self.headers["Proxy-Authorization"])
        ends = [self.connection, socket.create_connection((PUBLIC, int(self.path.split(":")[1])))]
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while data := (ready := select.select(ends, [], [])[0][0]).recv(65536):
            ends[ready is ends[0]].sendall(data)
        self.close_connection = True

    def echo_frame(self, login):
        proof = hashlib.sha1(
            self.headers["Sec-WebSocket-Key"].encode() + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        )
        self.wfile.write(
            b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n"
            % base64.b64encode(proof.digest())
        )
        length, mask = self.rfile.read(2)[1] & 127, self.rfile.read(4)
        text = bytes(byte ^ mask[at % 4] for at, byte in enumerate(self.rfile.read(length))) + login.encode()
        self.wfile.write(bytes([0x81, len(text)]) + text)
        self.close_connection = True

    def events(self):
        """Each event names a file, and the next waits until the client has made it."""
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        for _ in range(3):
            name = f"event-{time.time_ns()}"
            self.wfile.write(f"data: {name}\n\n".encode())
            while not os.path.exists(f"{sys.argv[2]}/{name}"):
                time.sleep(0.005)
        self.close_connection = True

    def git(self, body):
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": ".",
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "tester",
            "PATH_INFO": path,
        }
        variables.update(
            QUERY_STRING=query, REQUEST_METHOD=self.command, CONTENT_TYPE=self.headers["Content-Type"] or ""
        )
        output = subprocess.check_output(["git", "http-backend"], input=body, env={**os.environ, **variables})
        head, _, body = output.partition(b"\r\n\r\n")
        self.reply(200, body, [line.split(": ") for line in head.decode().splitlines()])


class Shell(socketserver.BaseRequestHandler):
    def handle(self):
        subprocess.run(
            ["/usr/sbin/sshd", "-i", "-f", "sshd_config", "-E", "sshd.log"],
            stdin=self.request,
            stdout=self.request,
            check=False,
        )


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def handle_error(self, *_):
        log("error", sys.exc_info()[1])


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("site.pem", "site.key")
secure = Server(("", 443), Site)
secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
others = [Server(("", port), Site) for port in (80, 3128, 8080)] + [
    Server(("", port), Shell) for port in (22, 2222)
]
for server in [secure, socketserver.UDPServer((PUBLIC, 53), Names), *others]:
    threading.Thread(target=server.serve_forever, daemon=True).start()
log("ready")
sys.stdin.read()
