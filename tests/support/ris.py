"""An MLLP listener on a real socket, whose acknowledgements a test can choose."""

import socketserver
from threading import Thread


class Ris(socketserver.TCPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.port, self.accepted = self.server_address[1], []
        """`accepted` holds each message's segments by their names, split into fields."""
        self.code_for = lambda message: "AA"
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Exchange(socketserver.BaseRequestHandler):
    def handle(self):
        block = b""
        while not block.endswith(b"\x1c\r"):
            if not (piece := self.request.recv(65536)):
                return
            block += piece
        message = {line[:3]: line.split("|") for line in block[1:-2].decode().split("\r")}
        if (code := self.server.code_for(message)) == "AA":
            self.server.accepted.append(message)
        answer = f"MSH|^~\\&|RIS||||20250101||ACK|1|P|2.5.1\rMSA|{code}|{message['MSH'][9]}|{message['PID'][5]}\r"
        self.request.sendall(b"\x0b" + answer.encode() + b"\x1c\r")
