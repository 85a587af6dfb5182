"""Compile the graphs."""

import onnx.parser

from sst_models.parser.graphs import FOLDER

for source in FOLDER.glob("*.onnxtxt"):
    onnx.save(onnx.parser.parse_model(source.read_text("utf-8")), source.with_suffix(".onnx"))
