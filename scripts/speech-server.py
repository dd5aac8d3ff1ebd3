"""Serves whisper-tiny at http://127.0.0.1:PORT/v1/audio/transcriptions, for scripts/voice.ts. It needs ffmpeg.

    pip install torch transformers
    python scripts/speech-server.py PORT
"""
import email
import json
import subprocess
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy
from transformers import pipeline

RATE = 16000

recognise = pipeline("automatic-speech-recognition", "openai/whisper-tiny", device="cpu")


def decode(part):
    # An MP4 may have its index at the end, so ffmpeg cannot read it from a pipe.
    with tempfile.NamedTemporaryFile() as file:
        file.write(part.get_payload(decode=True))
        file.flush()
        command = ["ffmpeg", "-v", "error", "-i", file.name, "-ac", "1", "-ar", str(RATE), "-f", "f32le", "-"]
        return numpy.frombuffer(subprocess.check_output(command), numpy.float32).copy()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        head = f"content-type: {self.headers['content-type']}\r\n\r\n".encode()
        form = email.message_from_bytes(head + self.rfile.read(int(self.headers["content-length"])))
        samples = decode(next(part for part in form.walk() if part.get_filename()))
        text = recognise(samples, generate_kwargs={"num_beams": 1, "max_new_tokens": 60})["text"]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"text": text, "duration": len(samples) / RATE}).encode())

    def log_message(self, *_):
        pass


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
