"""Keeps Ray from starting its dashboard process.

`include_dashboard=False` still starts one, and even with usage statistics off it asks the
metadata addresses of three clouds where it is running. Ray has no setting against that.
"""

import contextlib


def without_dashboard() -> contextlib.AbstractContextManager[object]:
    """Heads that start in this context have no dashboard process."""
    from unittest import mock

    return mock.patch("ray._private.node.Node.start_api_server")
