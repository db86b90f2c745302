# One end of a tunnel between two sandboxes: relay.py fixture|delivery PORT HOLDOUT_PORT
# It returns once it is ready, and goes on in the background.

import contextlib
import os
import socket
import sys
import threading
import time

side, port, holdout_port = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])


def connect(to):
    return socket.create_connection(("127.0.0.1", to))


def copy(source, target):
    with contextlib.suppress(OSError):
        while chunk := source.recv(65536):
            target.sendall(chunk)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def join(near, far_port):
    with near, contextlib.suppress(OSError), connect(far_port) as far:
        back = threading.Thread(target=copy, args=(far, near))
        back.start()
        copy(near, far)
        back.join()


def await_server():
    for _ in range(600):
        with contextlib.suppress(OSError):
            return connect(port).close()
        time.sleep(0.05)
    sys.exit(f"nothing listens on port {port}")


def next_client():
    """Holdout cannot connect into a sandbox, so a connection waits until Holdout sends a byte on it."""
    waiting = connect(holdout_port)
    return waiting if waiting.recv(1) else sys.exit()


if side == "fixture":
    await_server()
else:
    server = socket.create_server(("127.0.0.1", port))
if os.fork():
    sys.exit()
os.setsid()
for stream in range(3):
    os.dup2(os.open(os.devnull, os.O_RDWR), stream)
while True:
    ends = (next_client(), port) if side == "fixture" else (server.accept()[0], holdout_port)
    threading.Thread(target=join, args=ends, daemon=True).start()
