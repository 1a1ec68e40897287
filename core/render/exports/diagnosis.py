"""The diagnosis as a JSON file."""

import json

from ...model import Diagnosis, Run


def render(run: Run, diagnosis: Diagnosis) -> str:
    return json.dumps({**diagnosis.as_json(), "digest": run.digest}, indent=2) + "\n"
