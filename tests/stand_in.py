"""Takes a holder's place on its socket, so that a test decides what a server is told, and when."""

import contextlib
import json
import socket
import struct

from host import PATIENCE


class Peer:
    """One connection from a server."""

    def __init__(self, connection):
        self.connection = connection
        connection.settimeout(PATIENCE)

    def receive(self):
        (length,) = struct.unpack(">I", self.connection.recv(4, socket.MSG_WAITALL))
        return json.loads(self.connection.recv(length, socket.MSG_WAITALL))

    def respond(self, response):
        body = json.dumps(response).encode()
        self.connection.sendall(struct.pack(">I", len(body)) + body)

    def report(self, output):
        self.respond({"report": {"status": "awaiting_input", "body": {"head": output}}})


class StandIn:
    """Starts `cat` as session "s", whose real holder keeps its lock but is no longer reached."""

    def __init__(self, place):
        self.place = place
        assert place.cli("exec", "--id", "s", "cat").returncode == 0
        self.peers = []
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.settimeout(PATIENCE)
        with contextlib.chdir(place.run_folder()):
            (place.run_folder() / "socket").rename("real-socket")
            self.listener.bind("socket")
        self.listener.listen(100)

    def claim_protocol(self, version):
        meta = {**self.place.meta(), "protocol": version}
        (self.place.run_folder() / "meta.json").write_text(json.dumps(meta))

    def accept(self):
        self.peers.append(Peer(self.listener.accept()[0]))
        return self.peers[-1]

    def is_called_within(self, seconds):
        self.listener.settimeout(seconds)
        try:
            self.accept()
        except TimeoutError:
            return False
        finally:
            self.listener.settimeout(PATIENCE)
        return True

    def close(self):
        for peer in self.peers:
            peer.connection.close()
        self.listener.close()
        (self.place.run_folder() / "real-socket").rename(self.place.run_folder() / "socket")
