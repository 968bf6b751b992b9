"""Stands in for a model's API. It refuses a request that is not JSON."""

import http.server


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, b'{"data":[{"id":"stand-in"}]}\n')

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        if request.startswith(b"{"):
            self.reply(200, b'{"model":"stand-in","choices":[{"message":{"content":"yes"}}]}\n')
        else:
            self.reply(501, b"not JSON\n")

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}")
server.serve_forever()
