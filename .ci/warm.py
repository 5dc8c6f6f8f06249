"""`python warm.py COMMAND...` runs a command whose $RISKSET starts at once.

Two thirds of a small run go on importing libraries and loading compiled loops. So this process does that once, and
each call of $RISKSET is a fork of it that enters `main` with the caller's arguments, folder and streams.
"""

import json
import os
import shlex
import socket
import sys


def call(address: str, arguments: list[str]) -> int:
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [json.dumps([os.getcwd(), arguments]).encode()], [0, 1, 2])  # noqa: PTH109
        return int(server.recv(16))


def serve(command: list[str]) -> int:
    import gc
    import socketserver
    import subprocess
    import tempfile

    import riskset
    from riskset.cli.commands import main
    from riskset.engine.stopping import _finishing

    class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
        timeout = 0.1

        def finish_request(self, request: socket.socket, _: object) -> None:
            message, streams, *_ = socket.recv_fds(request, 2**16, 3)
            if not (child := os.fork()):
                for number, stream in enumerate(streams):
                    os.dup2(stream, number)
                sys.stdout = os.fdopen(1, "w")  # The old object remembers whether its file could seek.
                folder, sys.argv[1:] = json.loads(message)
                os.chdir(folder)
                main()
            request.sendall(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])).encode())

    with tempfile.TemporaryDirectory() as folder, Server(address := f"{folder}/socket", None) as server:
        riskset.run(riskset.simulate("demo", folder, people=300))
        _finishing.clear()  # or every fork would take its own results for published
        gc.freeze()
        caller = shlex.join([sys.executable, "-S", os.path.abspath(__file__), "--call", address])  # noqa: PTH100
        with subprocess.Popen(command, env=os.environ | {"RISKSET": caller}) as running:
            while running.poll() is None:
                server.handle_request()
        return running.returncode


if __name__ == "__main__":
    sys.exit(call(sys.argv[2], sys.argv[3:]) if sys.argv[1] == "--call" else serve(sys.argv[1:]))
