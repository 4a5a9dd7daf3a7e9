"""Serves a model that computes 3x + 1. Put your own in load_model(), or run vLLM instead."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def load_model() -> torch.nn.Module:
    model = torch.nn.Linear(1, 1)
    model.load_state_dict({"weight": torch.tensor([[3.0]]), "bias": torch.tensor([1.0])})
    return model.to(DEVICE).eval()


def predict(inputs: list[float]) -> list[float]:
    with torch.inference_mode():
        outputs = MODEL(torch.tensor(inputs, dtype=torch.float32, device=DEVICE)[:, None])
    return [float(output) for output in outputs[:, 0]]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path != "/health":
            self.send_error(404)
            return
        # The check runs the model, so that it fails if the GPU has failed.
        predict([0])
        self.answer({"healthy": True})

    def do_POST(self) -> None:
        if self.path != "/predict":
            self.send_error(404)
            return
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            outputs = predict(request["inputs"])
        except (IndexError, KeyError, TypeError, ValueError):
            self.send_error(400, 'send JSON such as {"inputs": [1, 2]}')
            return
        self.answer({"outputs": outputs})

    def answer(self, value: object) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode() + b"\n")


MODEL = load_model()
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
