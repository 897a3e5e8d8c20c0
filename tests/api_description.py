"""schema/openapi.yaml, and a check of real replies against it."""

import functools
import re

import jsonschema
import yaml
from harness import ROOT

DESCRIPTION = yaml.safe_load((ROOT / "schema/openapi.yaml").read_text())
OPERATIONS = {
    (method.upper(), path): operation
    for path, item in DESCRIPTION["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}


@functools.cache
def validator(method, path, status, media_type):
    responses = OPERATIONS[method, path]["responses"]
    response = responses[str(status)] if status < 400 else DESCRIPTION["components"]["responses"]["Problem"]
    schema = response["content"][media_type]["schema"] if "content" in response else {}
    return jsonschema.Draft202012Validator({**schema, "components": DESCRIPTION["components"]})


def check_reply(method, url, reply):
    for described_method, path in OPERATIONS:
        if described_method == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), url.split("?")[0]):
            media_type = reply.headers.get("Content-Type", "")
            assert reply.status >= 400 or str(reply.status) in OPERATIONS[method, path]["responses"], (method, url)
            if reply.status >= 400 or media_type == "application/json":
                validator(method, path, reply.status, media_type).validate(reply.json())
            return
