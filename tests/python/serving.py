"""A server of our own, on a free port."""

import http.client
import io
import json
import os
import subprocess
from urllib.parse import urlsplit

from helpers import COMMAND, pictures
from PIL import Image

# .ci/races names a build under ThreadSanitizer.
SERVER = os.environ.get("REVERIE_SERVER", COMMAND)
SMALL = ["--backbone", "net", "--set", "size=16"]
SHAPE = (32, 32, 3)


def pngs(name, count=1, seed=0):
    files = []
    for pixels in pictures(name, count, SHAPE, seed):
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
        files.append(file.getvalue())
    return files


def form(files):
    start = b'--edge\r\nContent-Disposition: form-data; name="image"; filename="a.png"\r\n\r\n'
    body = b"".join(start + file + b"\r\n" for file in files) + b"--edge--\r\n"
    return body, {"Content-Type": "multipart/form-data; boundary=edge"}


class Served:
    def __init__(self, *words, model="model.reverie", **options):
        call = [SERVER, "serve", model, "--port=0", "--format=json", *words]
        with open("server.log", "ab") as log:
            self.process = subprocess.Popen(call, stdout=subprocess.PIPE, stderr=log, **options)
        started = json.loads(self.process.stdout.readline())
        self.url, self.token, self.page = started["url"], started["token"], started["page"]
        self.address = urlsplit(self.url).netloc
        self.headers = {"Authorization": f"Bearer {self.token}"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        was_running = self.process.poll() is None
        self.process.terminate()
        self.process.communicate(timeout=30)
        assert not was_running or self.process.returncode == 0

    def send(self, method, path, body=None, headers=()):
        connection = http.client.HTTPConnection(self.address, timeout=60)
        try:
            connection.request(method, path, body, self.headers | dict(headers))
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def get(self, path, status=200, headers=()):
        return self.checked(status, *self.send("GET", path, None, headers))

    def post(self, path, body=None, headers=(), status=200):
        return self.checked(status, *self.send("POST", path, body, headers))

    @staticmethod
    def checked(wanted, status, body):
        assert status == wanted, body
        return json.loads(body)

    def teach(self, name, count=12, seed=0, more=""):
        return self.post(f"/learn?label={name}{more}", *form(pngs(name, count, seed)))

    def classes(self):
        return {each["name"]: each["images"] for each in self.get("/model")["classes"]}
